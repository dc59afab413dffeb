// Time frames and distortions, against the simulation's truth.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tests/tracker/frames.hpp"

namespace tpctrack::testing {
namespace {

/// Of the primaries above 0.3 GeV that have 100 clusters; times are in bins.
struct Figures {
  int primaries = 0;
  double found = 0;
  double clones = 0;
  double timeWithin2 = 0;
  double timePast5Sigma = 0;
  double pullOfQOverPt = 0;
  /// Of the z at the beam line, as it would be with the true time.
  double pullOfZ = 0;
  /// These two are of all true tracks.
  double anyPast5Sigma = 0;
  double outsideRange = 0;

  Figures(const Frame& frame, const Output& output) {
    std::map<std::int64_t, int> clusters;
    for (const ClusterOrigin& origin : frame.pads.truth.clusters) ++clusters[origin.particle];
    const auto ptOf = [](const TrueParticle& one) { return std::hypot(one.firstMomentum[0], one.firstMomentum[1]); };
    const auto counts = [&](const TrueParticle& one) {
      return one.primary && ptOf(one) > 0.3 && clusters[one.id] >= 100;
    };
    primaries = static_cast<int>(std::ranges::count_if(frame.pads.truth.particles, counts));

    std::set<std::int64_t> seen;
    std::vector<double> inQOverPt;
    std::vector<double> inZ;
    for (const Track& track : output.tracks) {
      const TrueParticle* truth = frame.particleOf(output, track);
      if (truth == nullptr) continue;
      const double off = track.time.time - truth->time;
      const double each = 1.0 / static_cast<double>(output.tracks.size());
      anyPast5Sigma += std::abs(off) > 5 * track.time.sigma ? each : 0;
      outsideRange += truth->time < track.time.earliest - 2 || truth->time > track.time.latest + 2 ? each : 0;
      if (!counts(*truth)) continue;
      (seen.insert(truth->id).second ? found : clones) += 1.0 / primaries;
      timeWithin2 += std::abs(off) < 2 ? 1.0 / primaries : 0;
      timePast5Sigma += std::abs(off) > 5 * track.time.sigma ? 1.0 / primaries : 0;
      inQOverPt.push_back((track.first.qOverPt - truth->charge / ptOf(*truth)) / std::sqrt(track.first.covariance[14]));
      const double shift = std::copysign(frame.pads.readout.driftVelocity, truth->firstZ) * off;
      inZ.push_back((track.dcaZ - shift - truth->vertex[2]) / std::sqrt(track.beam.covariance[2]));
    }
    pullOfQOverPt = widthOf(inQOverPt);
    pullOfZ = widthOf(inZ);
  }
};

void expectGood(const Figures& figures) {
  EXPECT_GT(figures.primaries, 300);
  EXPECT_GT(figures.found, 0.985);
  EXPECT_LT(figures.clones, 0.025);
  EXPECT_GT(figures.timeWithin2, 0.95);
  EXPECT_LT(figures.timePast5Sigma, 0.01);
  EXPECT_NEAR(figures.pullOfQOverPt, 1, 0.2);
  EXPECT_NEAR(figures.pullOfZ, 1, 0.2);
  EXPECT_LT(figures.anyPast5Sigma, 0.02);
  EXPECT_LT(figures.outsideRange, 0.01);
}

/// Each true collision is listed once, by rising time, and nothing else is.
void expectTheCollisions(const Frame& frame, const Output& output) {
  std::map<int, const TrueParticle*> truths;
  for (const TrueParticle& particle : frame.pads.truth.particles) {
    if (particle.primary) truths[particle.collision] = &particle;
  }
  ASSERT_EQ(output.collisions.size(), truths.size());
  for (int i = 0; const auto& [number, truth] : truths) {
    const Collision& found = output.collisions[i];
    EXPECT_NEAR(found.time, truth->time, std::min(5 * found.sigmaTime, 2.0F)) << number;
    EXPECT_NEAR(found.z, truth->vertex[2], 0.5) << number;
    EXPECT_EQ(found.trackCount, std::ranges::count(output.tracks, i++, &Track::collision)) << number;
  }
}

TEST(Frame, TracksGetTheirCollisionsTimeAndCollisionsTheirZ) {
  const Config config = run3();
  const Frame frame(config, 80, 10, 1);
  const Output output = track(frame, config);
  expectSound(output);
  expectGood({frame, output});
  expectTheCollisions(frame, output);
  EXPECT_TRUE(std::ranges::none_of(output.tracks, [](const Track& one) { return (one.flags & kCutByFrame) != 0; }));
}

TEST(Frame, ATracksRangeIsThatOfItsOwnEndsEvenIfItWasSplit) {
  const Config config = run3();
  int split = 0;
  for (const Track& one : track(Frame(config, 80, 6, 8), config).tracks) {
    const auto [lowest, highest] = std::minmax({std::abs(one.first.z), std::abs(one.last.z)});
    if ((one.flags & kCrossesCentralElectrode) != 0 || lowest < 10 || highest > 240 || one.time.sigma > 1) continue;
    split += (one.flags & kSplitAtKink) != 0 ? 1 : 0;
    EXPECT_NEAR(one.time.earliest, one.time.time - lowest / kDriftVelocity, 0.01);
    EXPECT_NEAR(one.time.latest, one.time.time + (250 - highest) / kDriftVelocity, 0.01);
  }
  EXPECT_GT(split, 5);
}

TEST(Frame, WhereSmallCollisionsCrowdATimesErrorSaysHowVagueItIs) {
  const Config config = run3();
  const Frame frame(config, 7, 150, 2, {.collisionsPerBin = 0.1});
  const Figures figures(frame, track(frame, config));
  EXPECT_GT(figures.found, 0.99);
  EXPECT_GT(figures.timeWithin2, 0.5);
  EXPECT_LT(figures.timePast5Sigma, 0.03);
  EXPECT_LT(figures.anyPast5Sigma, 0.03);
  EXPECT_NEAR(figures.pullOfZ, 1, 0.2);
}

TEST(Frame, DistortionsAreUndoneWithEachTracksOwnTime) {
  Config config = run3();
  config.detector.distortions = spaceCharge(config.detector, 4);
  const Frame frame(config, 80, 10, 3);
  const Output output = track(frame, config);
  expectGood({frame, output});
  expectTheCollisions(frame, output);
  EXPECT_GT(Figures(frame, track(frame, run3())).pullOfQOverPt, 3) << "without the map";

  EventInput withOwnMap = frame.input();
  withOwnMap.distortions = config.detector.distortions.get();
  Config other = run3();
  other.detector.distortions = spaceCharge(other.detector, -2);
  EXPECT_TRUE(Output(Tracker(other.detector, other.settings).track(withOwnMap)).sameAs(output));
}

TEST(Frame, CircularRowsTakeFramesAndDistortionsToo) {
  Config config = configWith("detector.file = 'sphenix-like'");
  config.detector.distortions = spaceCharge(config.detector, 1);
  const Frame frame(simulateFrame(config.detector, {.bz = 1.4F, .multiplicity = 80, .collisions = 6},
                                  {.driftVelocity = 0.4F, .collisionsPerBin = 0.005}, 4));
  const Output output = track(frame, config);
  expectSound(output);
  expectTheCollisions(frame, output);
}

TEST(Frame, TheDriftConditionsOfEachSideApply) {
  const Frame frame(run3(), 80, 8, 5);
  EventInput input = frame.input();
  // The velocity is said to be 2% less than it is, and the conditions put that right.
  input.readout.driftVelocity /= 1.02F;
  const Config config = run3(kShortestWindows + "conditions.drift_scale = [1.02, 1.02]");
  const Output output(Tracker(config.detector, config.settings).track(input));
  expectGood({frame, output});
  expectTheCollisions(frame, output);
}

TEST(Frame, ATriggeredEventsDistortionsAreUndoneInEitherForm) {
  Config config = run3();
  config.detector.distortions = spaceCharge(config.detector, 4);
  const Readout readout{.driftVelocity = kDriftVelocity, .triggerTime = 30};
  const Frame event(simulateTriggeredPads(config.detector, {.multiplicity = 400}, readout, 6));
  const Output output = track(event, config);
  ASSERT_EQ(output.collisions.size(), 1);
  const Figures figures(event, output);
  EXPECT_GT(figures.found, 0.985);
  EXPECT_NEAR(figures.pullOfQOverPt, 1, 0.2);

  const auto bySpace = measure(config, {.multiplicity = 400}, 1);
  EXPECT_GT(bySpace.at("primary.efficiency_percent"), 98.5);
  EXPECT_NEAR(bySpace.at("pull.q_over_pt"), 1, 0.2);
}

const Readout kThreeDrifts{.driftVelocity = kDriftVelocity, .isContinuous = true, .frameBins = 1500};

Frame alone(const Config& config, double time, const Launch& particle) {
  const std::vector<TimedCollision> collisions{{time, {particle}}};
  return Frame(simulateFrame(config.detector, SimulationOptions::clean(0.5F), kThreeDrifts, collisions, 1));
}

TEST(Frame, ATrackThatCrossesTheElectrodeIsOneAndKnowsItsTime) {
  const Config config = run3();
  for (const double z : {-25.0, -12.0, 6.0, 40.0}) {
    const Output output = track(alone(config, 400, Launch::fromAngles(211, 2, 0.2, -z / 160, {0, 0, z})), config);
    ASSERT_EQ(output.tracks.size(), 1) << z;
    const Track& found = output.tracks[0];
    EXPECT_NE(found.flags & kCrossesCentralElectrode, 0);
    EXPECT_GE(found.clusterCount, 150);
    EXPECT_NEAR(found.time.time, 400, 0.5);
    EXPECT_LT(found.time.sigma, 1.5);
    EXPECT_NEAR(found.dcaZ, z, 0.5);
  }
}

TEST(Frame, ATrackOfNoCollisionGetsTheRangeThatKeepsItInTheGas) {
  const Config config = run3();
  // It misses the beam line by 60 cm, and runs from z = 100 to 132.
  const Output output = track(alone(config, 400, Launch::fromAngles(13, 5, 0.2, 0.2, {-12, 59, 88})), config);
  ASSERT_EQ(output.tracks.size(), 1);
  const Track& found = output.tracks[0];
  EXPECT_EQ(found.collision, -1);
  const float shift = (found.time.time - 400) * kDriftVelocity;
  EXPECT_NEAR(found.time.earliest, 400 - (found.first.z - shift) / kDriftVelocity, 1);
  EXPECT_NEAR(found.time.latest, 400 + (250 - (found.last.z - shift)) / kDriftVelocity, 1);
  EXPECT_GT(found.time.sigma, (found.time.latest - found.time.earliest) / 5);
  EXPECT_LT(std::abs(found.time.time - 400), 2 * found.time.sigma);
}

TEST(Frame, TracksThatItsStartOrEndCutsAreKeptAndFlagged) {
  const Config config = run3();
  // Its clusters arrive from 154 to 368 bins after it.
  const Launch particle = Launch::fromAngles(211, 2, 0.2, 0.7);
  for (const auto& [time, isCut] : {std::pair(-260, true), {-100, false}, {1100, false}, {1240, true}}) {
    const Output output = track(alone(config, time, particle), config);
    ASSERT_EQ(output.tracks.size(), 1) << time;
    EXPECT_EQ((output.tracks[0].flags & kCutByFrame) != 0, isCut) << time;
    EXPECT_EQ(output.tracks[0].clusterCount < 140, isCut) << time;
    EXPECT_NEAR(output.tracks[0].time.time, time, 2 * output.tracks[0].time.sigma);
  }
}

TEST(Frame, TheWindowsLeaveNoSeam) {
  const Frame frame(run3(), 80, 30, 7, {.collisionsPerBin = 0.012});
  const Config config = run3(kShortestWindows);
  Tracker tracker(config.detector, config.settings);
  const EventOutput inWindows = tracker.track(frame.input());
  ASSERT_GE(inWindows.windows, 6);
  const Output cut(inWindows);
  const Output whole = track(frame, run3());
  expectSound(cut);
  expectGood({frame, cut});
  expectTheCollisions(frame, cut);

  const auto listsOf = [](const Output& output) {
    std::set<std::vector<std::uint32_t>> lists;
    for (const Track& one : output.tracks) lists.emplace(output.idsOf(one).begin(), output.idsOf(one).end());
    return lists;
  };
  const auto ofCut = listsOf(cut);
  const auto same = std::ranges::count_if(listsOf(whole), [&](const auto& list) { return ofCut.contains(list); });
  EXPECT_GT(same, 0.93 * std::ssize(whole.tracks));
  EXPECT_NEAR(cut.tracks.size(), whole.tracks.size(), 0.005 * std::ssize(whole.tracks));
  EXPECT_NEAR(cut.trackIds.size(), whole.trackIds.size(), 0.003 * std::ssize(whole.trackIds));

  std::map<std::uint32_t, int> owners;
  for (std::size_t i = 0; i < cut.trackIds.size(); ++i) {
    owners[cut.trackIds[i]] += (cut.trackFlags[i] & kClusterOwned) != 0 ? 1 : 0;
  }
  EXPECT_TRUE(std::ranges::all_of(owners, [](const auto& entry) { return entry.second == 1; }));
  EXPECT_TRUE(std::ranges::is_sorted(cut.segments, {}, &Segment::slice));
  for (const Segment& stub : cut.segments) {
    ASSERT_TRUE(stub.parent == -1 || cut.segments[stub.parent].time == stub.time);
  }
}

}  // namespace
}  // namespace tpctrack::testing
