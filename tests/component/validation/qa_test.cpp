#include "component/validation/qa.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "component/config/config.hpp"
#include "component/validation/by_id.hpp"
#include "component/validation/occupancy.hpp"
#include "component/validation/residual_survey.hpp"
#include "tests/component/support.hpp"
#include "tracker/records/slice_clusters.hpp"

namespace tpctrack {
namespace {

double valueOf(const std::vector<Figure>& figures, const std::string& name) {
  const auto figure = std::ranges::find(figures, name, &Figure::name);
  if (figure == figures.end()) throw std::out_of_range(name);
  return std::visit([](auto value) { return static_cast<double>(value); }, figure->value);
}

/// An event made by hand: particle p has, in row r of slice 0, the cluster 1000 p + r.
class QaTest : public testing::Test {
 protected:
  struct Piece {
    int particle;
    int firstRow;
    int rows;
    bool used = true;
  };

  void addParticle(float pt, int rows, bool primary = true) {
    const auto id = static_cast<std::uint32_t>(truth_.particles.size());
    truth_.particles.push_back({id, 211, 1, primary, {}, {}, 0, 0, 1, 2, {pt, 0, 0}});
    for (int row = 0; row < rows; ++row) {
      slices_[0].add({1000 * id + row, static_cast<std::uint32_t>(row), 0, 0, 0, 0});
      truth_.clusters.push_back({1000 * id + row, id});
    }
  }

  Track& addTrack(const std::vector<Piece>& pieces) {
    Track& track = tracks_.emplace_back();
    track.first = {static_cast<float>(detector_.sliceAngle(0)), detector_.rows[0].x, 1, 2, 0, 0, 1, {}};
    track.firstCluster = ids_.size();
    for (const Piece& piece : pieces) {
      for (int i = 0; i < piece.rows; ++i) {
        ids_.push_back(1000 * piece.particle + piece.firstRow + i);
        flags_.push_back(piece.used ? kClusterUsed : 0);
      }
    }
    track.clusterCount = ids_.size() - track.firstCluster;
    return track;
  }

  /// Findable primaries from a vertex, with tracks that name a collision.
  void addPrimaries(int count, float z, int collision) {
    for (int i = 0; i < count; ++i) {
      addParticle(1, 80);
      truth_.particles.back().vertex[2] = z;
      addTrack({{static_cast<int>(truth_.particles.size()) - 1, 0, 80}}).collision = collision;
    }
  }

  Qa run() {
    Qa qa(detector_);
    qa.add({0.5F, toBlocks(slices_), truth_, tracks_, ids_, flags_, hasBeam_, collisions_, {}, readout_});
    return qa;
  }
  double figure(const std::string& name) { return valueOf(run().overall(), name); }

  Detector detector_ = loadConfig().detector;
  std::vector<SliceClusters> slices_{1};
  Truth truth_;
  std::vector<Track> tracks_;
  std::vector<std::uint32_t> ids_;
  std::vector<std::uint8_t> flags_;
  bool hasBeam_ = true;
  std::vector<Collision> collisions_;
  Readout readout_;
};

TEST_F(QaTest, FindableParticlesFallIntoGroupsAndBins) {
  addParticle(0.2F, 70);
  addParticle(1, 69);
  addParticle(1, 100, false);
  addParticle(0.19F, 100);
  addParticle(0.06F, 100, false);
  addParticle(0.04F, 100);
  EXPECT_EQ(figure("primary.findable"), 1);
  EXPECT_EQ(figure("secondary.findable"), 1);
  EXPECT_EQ(figure("soft.findable"), 2);
  EXPECT_EQ(figure("soft.efficiency_percent"), 0);
  EXPECT_TRUE(std::isnan(figure("soft.clone_percent")));
  EXPECT_EQ(valueOf(run().byPt().bins[1].figures(), "soft.findable"), 1);
  EXPECT_EQ(valueOf(run().byEta().bins[4].figures(), "soft.findable"), 2);
}

TEST_F(QaTest, ThresholdsShrinkWithTheRows) {
  detector_.rows.resize(48);
  for (const int rows : {24, 25, 25, 39, 40}) addParticle(1, rows);
  addTrack({{1, 0, 14}});
  for (const int particle : {2, 3, 4}) addTrack({{particle, 0, 15}});
  EXPECT_EQ(figure("primary.findable"), 4);
  EXPECT_EQ(figure("primary.efficiency_percent"), 75);
  EXPECT_EQ(figure("fit.tracks"), 1);
}

TEST_F(QaTest, OnACircularRowTheTruthLiesOnTheArc) {
  detector_.rowShape = RowShape::kCircular;
  addParticle(2, 150);
  TrueParticle& particle = truth_.particles[0];
  particle.firstY = 14;
  particle.firstMomentum = {2, 0.4F, 1};
  TrackParameters& first = addTrack({{0, 0, 150}}).first;
  first.y = 14;
  first.x = std::sqrt(first.x * first.x - 14 * 14);
  EXPECT_NEAR(figure("fit.y_resolution_mm"), 0, 1e-3);
  EXPECT_NEAR(figure("fit.z_resolution_mm"), 0, 1e-3);
}

TEST_F(QaTest, JudgesTheBeamLineByKindOfParticleAgainstTheTruthAtTheCollision) {
  for (const auto& [pdg, fittedPt] : {std::pair(-211, 0.404F), std::pair(2212, 0.38F)}) {
    addParticle(0.3F, 100);
    TrueParticle& particle = truth_.particles.back();
    particle.pdg = pdg;
    particle.momentum = {0, 0.4F, 1};
    particle.vertex[2] = 5;
    Track& track = addTrack({{static_cast<int>(particle.id), 0, 100}});
    track.beam.qOverPt = -1 / fittedPt;
    track.beam.covariance[0] = track.beam.covariance[2] = 0.01F;
    track.dcaXy = -0.15F;
    track.dcaZ = 5.2F;
  }
  EXPECT_NEAR(figure("beam.pion_pt_shift_percent"), 1, 1e-3);
  EXPECT_NEAR(figure("beam.proton_pt_shift_percent"), -5, 1e-3);
  EXPECT_TRUE(std::isnan(figure("beam.kaon_pt_shift_percent")));
  EXPECT_NEAR(figure("beam.pull_xy"), 1.5, 1e-3);
  EXPECT_NEAR(figure("beam.pull_z"), 2, 1e-3);
  EXPECT_NEAR(figure("beam.z_resolution_mm"), 2, 1e-3);
  hasBeam_ = false;
  EXPECT_EQ(figure("beam.tracks"), 0);
}

TEST_F(QaTest, PairsListedAndTrueCollisionsOneToOne) {
  for (const float z : {-4.9F, 2.1F, 9.0F, 20.0F})
    collisions_.push_back({0, 0, z, {1, 0, 1, 0, 0, 0.04F}, 0, 1, 0, 0, 0});
  addPrimaries(4, -5, 0);
  addPrimaries(1, -5.01F, -1);
  // One is listed for these two.
  addPrimaries(5, 2, 1);
  addPrimaries(5, 2.5F, 1);
  // Too small to count, but its listing is no surplus.
  addPrimaries(4, 9, 2);
  EXPECT_EQ(figure("collisions.findable"), 3);
  EXPECT_NEAR(figure("collisions.found_percent"), 200.0 / 3, 1e-9);
  EXPECT_EQ(figure("collisions.surplus_percent"), 25);
  EXPECT_EQ(figure("collisions.right_tracks_percent"), 60);
  EXPECT_NEAR(figure("collisions.wrong_tracks_percent"), 100.0 / 3, 1e-9);
  EXPECT_NEAR(figure("collisions.z_resolution_mm"), 1, 1e-3);
  EXPECT_NEAR(figure("collisions.pull_z"), 0.5, 1e-3);
  hasBeam_ = false;
  EXPECT_TRUE(std::isnan(figure("collisions.found_percent")));
}

TEST_F(QaTest, InAFrameZIsJudgedWithTheTracksTimePutRight) {
  readout_ = {0.5F, true, 1000};
  addPrimaries(1, 0, -1);
  EXPECT_TRUE(failsWith([&] { run(); }, "lack the columns collision and time"));
  truth_.particles[0].primary = false;
  // Each is late by so many bins, and lies where that puts it.
  for (const float late : {0.5F, -1.0F, 1.5F, 8.0F}) {
    addParticle(1, 130);
    TrueParticle& particle = truth_.particles.back();
    const float side = late > 1 ? -1 : 1;
    particle.collision = 0;
    particle.time = 100;
    particle.firstZ = side * 20;
    Track& track = addTrack({{static_cast<int>(particle.id), 0, 130}});
    track.time = {100 + late, 1, 0, 200};
    track.dcaZ = side * 0.5F * late;
    track.first.z = particle.firstZ + track.dcaZ;
  }
  EXPECT_NEAR(figure("fit.z_resolution_mm"), 0, 1e-4);
  EXPECT_NEAR(figure("beam.z_resolution_mm"), 0, 1e-4);
  EXPECT_EQ(figure("time.tracks"), 4);
  EXPECT_NEAR(figure("time.resolution_bins"), 1.5 + 6.5 * (3 * kOneSigma - 2), 1e-4);
  EXPECT_EQ(figure("time.within_2_bins_percent"), 75);
  EXPECT_EQ(figure("time.past_5_sigma_percent"), 25);
  readout_ = {0.5F};
  EXPECT_GT(figure("fit.z_resolution_mm"), 5);
  EXPECT_THROW(figure("time.tracks"), std::out_of_range);
}

TEST_F(QaTest, AFramesCollisionsAreFoundByZAndTime) {
  readout_ = {0.5F, true, 1000};
  // All at one z, and not in order of time. Each is listed this far off in time and in z.
  const std::array<std::array<float, 3>, 4> made{{{700, 1.5F, 0}, {100, 2.5F, 0}, {400, 0, 1.5F}, {300, -1.5F, 0.5F}}};
  for (int number = 0; const auto [time, inTime, inZ] : made) {
    addPrimaries(5, 3, number);
    for (TrueParticle& particle : std::span(truth_.particles).last(5)) {
      particle.collision = number;
      particle.time = time;
    }
    collisions_.push_back({0, 0, 3 + inZ, {1, 0, 1, 0, 0, 1}, 1, 1, 5, time + inTime, 0.5F});
    ++number;
  }
  EXPECT_EQ(figure("collisions.findable"), 4);
  EXPECT_EQ(figure("collisions.found_percent"), 50);
  EXPECT_EQ(figure("collisions.surplus_percent"), 50);
  EXPECT_EQ(figure("collisions.time_resolution_bins"), 1.5);
  EXPECT_EQ(figure("collisions.pull_time"), 3);
}

TEST(ById, FindsEachIdWhetherOrNotTheyCountUp) {
  struct Record {
    std::uint32_t id;
  };
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<Record> records;
    for (std::uint32_t id = 5; id < 5 + random() % 12; ++id) records.push_back({id});
    if (round % 2 == 1) records.push_back({static_cast<std::uint32_t>(random() % 20)});
    std::ranges::shuffle(records, random);
    ById byId(records);
    ASSERT_TRUE(std::ranges::is_sorted(byId.all(), {}, &Record::id));
    bool repeats = false;
    for (std::uint32_t id = 0; id < 22; ++id) {
      const auto count = std::ranges::count(records, id, &Record::id);
      repeats |= count > 1;
      ASSERT_EQ(byId.find(id) != nullptr && byId.find(id)->id == id, count > 0);
    }
    ASSERT_EQ(byId.idsRepeat(), repeats);
  }
}

TEST_F(QaTest, ResidualsAreWeightedAndFallByTheirClustersRows) {
  addParticle(1, 10);
  const std::vector<std::uint32_t> ids{3, 3, 4, 5};
  const std::vector<Residual> residuals{{0.1F, 0, 0.1F, 1}, {-0.4F, 0, 0.2F, 1}, {}, {0.2F, 3, 0.1F, 1}};
  ResidualSurvey survey(detector_);
  survey.add({toBlocks(slices_)}, ids, residuals);
  EXPECT_EQ(valueOf(survey.figures(), "residuals.clusters"), 3);
  EXPECT_NEAR(valueOf(survey.figures(), "residuals.pull_y"), std::sqrt(3), 1e-5);
  EXPECT_NEAR(valueOf(survey.figures(), "residuals.z_mean_mm"), 10, 1e-5);
  const std::vector<WeightedMean>& byRow = survey.coordinates()[0].byRow;
  EXPECT_NEAR(byRow[3].mean(), 0, 1e-6);
  EXPECT_EQ(byRow[4].count, 0);
  EXPECT_NEAR(byRow[5].mean(), 0.2, 1e-6);
}

TEST_F(QaTest, CountsEfficiencyClonesFakesAndCompleteness) {
  for (int i = 0; i < 4; ++i) addParticle(1, 100);
  addTrack({{0, 0, 30}});
  addTrack({{0, 30, 70}});
  addTrack({{1, 0, 90}, {2, 0, 10}});
  addTrack({{2, 11, 89}, {1, 90, 10}});
  addTrack({{3, 0, 28}, {3, 28, 50, false}});
  addTrack({{1, 0, 20}});
  EXPECT_EQ(figure("tracks"), 6);
  EXPECT_DOUBLE_EQ(figure("primary.efficiency_percent"), 50);
  EXPECT_DOUBLE_EQ(figure("primary.clone_percent"), 50);
  EXPECT_DOUBLE_EQ(figure("fake_percent"), 100.0 / 3);
  EXPECT_DOUBLE_EQ(figure("primary.completeness_percent"), 80);
  EXPECT_DOUBLE_EQ(figure("clusters_on_tracks_percent"), 50);
}

TEST_F(QaTest, AMergedClusterCountsForBothParticles) {
  addParticle(1, 100);
  addParticle(1, 100);
  addTrack({{1, 0, 50}, {0, 50, 50}});
  EXPECT_EQ(figure("fake_percent"), 100);
  for (int row = 50; row < 100; ++row) truth_.clusters[row].secondParticle = 1;
  EXPECT_EQ(figure("fake_percent"), 0);
  EXPECT_EQ(figure("primary.completeness_percent"), 100);
}

TEST_F(QaTest, ABiasCountsInResolutionsAndPulls) {
  addParticle(2, 150);
  TrackParameters& first = addTrack({{0, 0, 150}}).first;
  first.y -= 0.03F;
  first.covariance[0] = 0.02F * 0.02F;
  first.qOverPt = 1 / 2.04F;
  EXPECT_NEAR(figure("fit.y_resolution_mm"), 0.3, 1e-4);
  EXPECT_NEAR(figure("pull.y"), 1.5, 1e-4);
  EXPECT_NEAR(figure("fit.pt_resolution_percent"), 2, 0.05);
  // A positive particle bends toward -y, by x^2 / 2R.
  first.x += 4;
  EXPECT_NEAR(figure("fit.y_resolution_mm"), 0.3 - 10 * 16 / (2 * 1334.3), 1e-3);
  first.x += 2;
  EXPECT_EQ(figure("fit.at_first_row_percent"), 0);
}

TEST_F(QaTest, DeDxResolutionIsHalfTheCentralWidthOverTheMedian) {
  for (int i = 0; i <= 100; ++i) {
    addParticle(0.5F, 130);
    addTrack({{i, 0, 130}}).dEdx = 150.0F + static_cast<float>(i);
  }
  EXPECT_NEAR(figure("de_dx.resolution_percent"), 68.27 / 2 / 2, 1e-3);
}

TEST_F(QaTest, RefusesTracksOfAnotherEvent) {
  addParticle(1, 100);
  addTrack({{7, 0, 30}});
  EXPECT_TRUE(failsWith([&] { run(); }, "cluster 7000"));
}

/// Of a detector whose slice s has `clusters(s)` on segments.
template <class Count>
std::vector<SliceVerdict> verdictsFor(Count clusters) {
  Occupancy occupancy(loadConfig().detector);
  std::vector<Segment> segments;
  for (unsigned slice = 0; slice < 36; ++slice) segments.push_back({slice, -1, 0, clusters(slice), 0, {}, 0});
  occupancy.add({}, segments, {});
  std::vector<SliceVerdict> verdicts;
  for (const SliceLoad& slice : occupancy.slices()) verdicts.push_back(slice.verdict);
  return verdicts;
}

TEST(Occupancy, NamesASliceOnlyIfItIsFarOffAndChanceCannotExplainIt) {
  using enum SliceVerdict;
  const auto one = [](unsigned odd, unsigned usual) {
    return verdictsFor([=](unsigned slice) { return slice == 7 ? odd : usual; })[7];
  };
  EXPECT_EQ(one(0, 2100), kLow);
  EXPECT_EQ(one(0, 1900), kTooFewToJudge);
  EXPECT_EQ(one(1000, 2100), kNormal);
  EXPECT_EQ(one(600'000, 1'000'000), kLow);
  EXPECT_EQ(one(700'000, 1'000'000), kNormal);
  EXPECT_EQ(one(1'600'000, 1'000'000), kHigh);
}

TEST(Occupancy, KnowsOneSideAndTheFirstSlicesAngle) {
  Detector detector = loadConfig().detector;
  detector.sides = 1;
  detector.firstSliceAngle = -15;
  Track track{};
  track.first = {static_cast<float>(detector.sliceAngle(3)), 85, 0, -1, 0, 0, 1, {}};
  track.clusterCount = 50;
  Occupancy occupancy(detector);
  occupancy.add({}, {}, {&track, 1});
  ASSERT_EQ(occupancy.slices().size(), 18);
  EXPECT_EQ(occupancy.slices()[3].count, 50);
}

TEST(Occupancy, NamesMostOfASideOrAllOfItButLetsTheSidesDiffer) {
  const auto lowSlices = [](unsigned first, unsigned count) {
    return std::ranges::count(verdictsFor([=](unsigned slice) { return slice >= first ? count : 100'000; }),
                              SliceVerdict::kLow);
  };
  EXPECT_EQ(lowSlices(20, 0), 16);
  EXPECT_EQ(lowSlices(18, 0), 18);
  EXPECT_EQ(lowSlices(18, 50'000), 0);
  EXPECT_EQ(lowSlices(18, 1), 18);
  EXPECT_EQ(lowSlices(24, 1), 12);
  EXPECT_EQ(verdictsFor([](unsigned slice) { return slice <= 18 ? 100'000U : 1U; })[18], SliceVerdict::kNormal);
}

TEST(Occupancy, NamesTheEventsInWhichASideIsDead) {
  // In 60 events a slice has `usual` clusters, but one of z < 0 has a single one from event `from` to event `to`.
  const auto deadSides = [](unsigned usual, int from, int to, const Detector& detector = loadConfig().detector) {
    Occupancy occupancy(detector);
    for (int event = 0; event < 60; ++event) {
      std::vector<Segment> segments;
      for (unsigned slice = 0; slice < 36; ++slice) {
        segments.push_back({slice, -1, 0, slice >= 18 && event >= from && event < to ? 1 : usual, 0, {}, 0});
      }
      occupancy.add({}, segments, {});
    }
    std::vector<std::array<std::uint64_t, 3>> found;
    for (const DeadSide& dead : occupancy.deadSides()) found.push_back({dead.side + 0UL, dead.firstEvent, dead.events});
    return found;
  };
  using Found = std::vector<std::array<std::uint64_t, 3>>;
  EXPECT_EQ(deadSides(600, 10, 60), (Found{{1, 10, 50}}));
  EXPECT_EQ(deadSides(600, 40, 50), (Found{{1, 40, 10}}));
  EXPECT_EQ(deadSides(20, 0, 60), (Found{{1, 0, 60}}));
  EXPECT_EQ(deadSides(600, 40, 42), Found());
  Detector declared = loadConfig().detector;
  for (int slice = 18; slice < 36; ++slice) declared.conditions.deadRows.push_back({slice, 0, 158});
  EXPECT_EQ(deadSides(600, 0, 60, declared), Found());
}

}  // namespace
}  // namespace tpctrack
