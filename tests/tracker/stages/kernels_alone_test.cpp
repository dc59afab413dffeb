// Single kernels, on a few hand-made hits.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/tracker/stages/hand_made.hpp"
#include "tests/tracker/support.hpp"
#include "tracker/api/job_builder.hpp"
#include "tracker/stages/kernels.hpp"

namespace tpctrack::kernels {
namespace {

/// What the host brings to an event of 100 hits in slice 0, with the settings that ship.
class KernelAlone : public ::testing::Test {
 protected:
  KernelAlone() {
    std::fill(constants.layout.sliceStart + 1, std::end(constants.layout.sliceStart), 100);
    chunk = chunkOf(constants.layout, 0, 1);
  }

  [[nodiscard]] Hit hitIn(int row, float y, float z) const {
    return {geometry.rowX[row], y, z, HitTag<int>::of(0, row)};
  }

  const Config config = loadConfig();
  JobBuilder builder{config.detector, config.settings};
  const Geometry& geometry = builder.geometry();
  EventConstants constants = *builder.build({.bz = 0.5F, .blocks = {}}).constants;
  const Settings& settings = constants.settings;
  SliceChunk chunk{};
};

TEST_F(KernelAlone, ALinkIsKeptOnlyIfTheHitAboveLinksBack) {
  // Hits 1 and 7 both link up to hit 2, which links down to hit 1. Hit 3 is no node.
  HandMade<int> nodes{1, 7, 2};
  HandMade<int> hitBelow{0, 6, 1};
  HandMade<int> hitAbove{2, 2, 3};
  HandMade<int> nodeOfHit{0, 0, 2, 999};
  HandMade<int> nextNode;
  HandMade<int> isFollower;
  runEachLane(CleanLinks{nodes, nodeOfHit, hitBelow, hitAbove, nextNode, isFollower});
  EXPECT_EQ(nextNode.first(3), (std::vector<int>{2, kNone, kNone}));
  EXPECT_EQ(isFollower.first(3), (std::vector<int>{0, 0, 1}));
}

TEST_F(KernelAlone, AChainOfFiveHitsIsASeedAndOneOfFourIsNot) {
  HandMade<Hit> hits;
  for (int i = 0; i < 9; ++i) hits[i] = hitIn(i, 0, 10);
  HandMade<int> nodes{1, 2, 3, 6, 7};
  HandMade<int> hitBelow{0, 1, 2, 5, 6};
  HandMade<int> hitAbove{2, 3, 4, 7, 8};
  HandMade<int> nextNode{1, 2, kNone, 4, kNone};
  HandMade<int> isFollower{0, 1, 1, 0, 1};
  HandMade<Seed> seeds;
  HandMade<int> seedsOfSlice;
  HandMade<int> exceeded;
  runEachLane(FindStartHits{nodes, hitBelow, hitAbove, nextNode, isFollower, hits, in(chunk),
                            in(settings.seeding.round[0]), seeds, seedsOfSlice, exceeded});
  ASSERT_EQ(seeds.size(), 1);
  EXPECT_EQ(std::vector(seeds[0].hits, seeds[0].hits + seeds[0].count), (std::vector{0, 1, 2, 3, 4}));
}

TEST_F(KernelAlone, OfTwoTrackletsOnOneTrackTheLongerIsKept) {
  HandMade<Hit> hits;
  for (int i = 0; i < 20; ++i) hits[i] = hitIn(i, 0, 10);
  const auto trackletOf = [](int id, int steps) { return Tracklet{{}, 0, id, 0, 19, steps, {}}; };
  HandMade<Tracklet> tracklets{trackletOf(1, 12), trackletOf(2, 20)};
  HandMade<TrackletEntry> entries;
  for (int item = 0; item < 2; ++item) {
    for (int step = 0; step < 20; ++step) entries[item * entriesPerTracklet(chunk.rows) + step] = {19 - step};
  }
  entries[entriesPerTracklet(chunk.rows) + 15] = {kNone};
  HandMade<HitBid> bids;
  runEachLane(BidForHits{tracklets, entries, in(chunk), in(settings.select), 0, bids});

  HandMade<SegmentData> segments;
  HandMade<int> segmentEntries;
  HandMade<SliceCounts> counts;
  HandMade<int> holes;
  HandMade<StoredPackedHit> packedHits;
  runEachLane(SelectTracklets{tracklets, entries, bids, hits, in(chunk), in(settings.select), in(settings.follow), 0,
                              segments, segmentEntries, counts, holes, packedHits});
  ASSERT_EQ(counts[0].segments, 1);
  EXPECT_EQ(segments[0].id.word, SegmentId::of(0, 2).word);
  EXPECT_EQ(segments[0].hitCount, 20);
  EXPECT_EQ(holes.first(holes.size()), std::vector{4});
  EXPECT_TRUE(packedHits[4].isFree());
  EXPECT_FALSE(packedHits[5].isLoose());
}

TEST_F(KernelAlone, TheBlankHitIsPlacedEvenIfNoListIs) {
  HandMade<int> empty;
  HandMade<Hit> hits;
  HandMade<Distortion> points;
  HandMade<Hit> placed;
  const HitPlacing placing{empty, hits, in(geometry), {in(constants.distortionGrid), points}, empty, placed};
  const auto blankAfter = [&](const auto& kernel) {
    placed[kNone].y = NAN;
    // As a back end does.
    if (kernel.count() > 0) runEachRange(kernel);
    return placed[kNone].y;
  };
  HandMade<SegmentData> segments;
  EXPECT_EQ(blankAfter(PlaceSegmentHits{empty, segments, placing, in(constants.refitModel)}), 0);
  HandMade<TrackData> tracks;
  HandMade<GivenDelay> delays;
  EXPECT_EQ(blankAfter(PlaceTrackHits{tracks, placing, delays, in(constants.layout.window)}), 0);
}

TEST_F(KernelAlone, AnEndThatLosesItsFirstChoiceGetsItsSecond) {
  const Offer none = Offer::none();
  HandMade<Offers> offers{{1, {Offer::of(-3, 4), none, none}}, {3, {Offer::of(-2, 4), Offer::of(-1, 6), none}}};
  const int segmentCount = 4;
  HandMade<int> partner;
  HandMade<Offer> best;
  runEach(ClearPartners{partner, in(segmentCount)});
  const auto pass = [&] {
    runEach(ClearBestOffers{best, in(segmentCount)});
    runEach(FindBestOffers{offers, partner, best});
    runEach(AcceptOffers{best, in(segmentCount), partner});
    return partner.first(8);
  };
  EXPECT_EQ(pass(), (std::vector<int>{kNone, 4, kNone, kNone, 1, kNone, kNone, kNone}));
  EXPECT_EQ(pass(), (std::vector<int>{kNone, 4, kNone, 6, 1, kNone, 3, kNone}));
}

TEST(TrackEntries, LegsThatAreTooShortAreTrimmedFromBothEndsOnly) {
  constexpr int kLeg = TrackEntry<int>::kStartsLeg;
  const int entries[] = {0, 0, kLeg, kLeg, 0, 0, kLeg, kLeg, 0, 0, 0, kLeg, 0, kLeg};
  int first = 0;
  int count = std::size(entries);
  trimShortLegs(entries, 3, first, count);
  EXPECT_EQ(first, 3);
  EXPECT_EQ(count, 8);
}

TEST_F(KernelAlone, TheFitGivesAHelixItsMomentumAndLeavesOutAnOutlier) {
  constexpr int kHits = 80;
  constexpr float kQOverPt = 1.25F;
  const double curvature = kQOverPt * constants.fitModel.curvatureScale;
  HandMade<Hit> hits;
  HandMade<int> entries;
  for (int row = 0; row < kHits; ++row) {
    const double turn = std::asin((geometry.rowX[row] - geometry.innerX()) * curvature);
    hits[row] = hitIn(row, static_cast<float>((1 - std::cos(turn)) / curvature), static_cast<float>(turn / curvature));
    entries[row] = row;
  }
  hits[40].y += 2;
  HandMade<TrackData> tracks{{}};
  tracks[0].hitCount = kHits;
  HandMade<Section> sections{{0, 0, kHits, 1, 0, Particle<float>::pion(), {}}};
  HandMade<int> order{0};
  HandMade<LaneUse> laneUse;
  HandMade<StoredGroupFit> groupFits;
  const Fitting fitting{entries,          hits,   in(geometry), in(constants.layout), in(constants.fitModel),
                        in(settings.fit), laneUse};
  runEachRange(FitSections{order, fitting, sections, tracks, groupFits});
  EXPECT_NEAR(tracks[0].end[kLastEnd].qOverPt, kQOverPt, 0.01);
  EXPECT_NEAR(tracks[0].end[kLastEnd].tanLambda, 1, 0.001);
  EXPECT_EQ(sections[0].quality.usedHits, kHits - 1);
  for (int row = 0; row < kHits; ++row) EXPECT_EQ(loadHitFits<float>(&groupFits[row]).isUsed, row != 40) << row;
}

TEST_F(KernelAlone, ALooperIsCutAtItsTurnsIntoSectionsThatStartFromTheirOwnCurvature) {
  // Each leg is a piece of a circle a little tighter than the last.
  constexpr int kLegHits = 60;
  constexpr int kLegs = 7;
  const auto qOverPtOf = [](int leg) { return 5 + 0.5F * static_cast<float>(leg); };
  HandMade<Hit> hits;
  HandMade<int> entries;
  for (int i = 0; i < kLegs * kLegHits; ++i) {
    const double curvature = qOverPtOf(i / kLegHits) * constants.fitModel.curvatureScale;
    const double turn = std::asin((geometry.rowX[i % kLegHits] - geometry.innerX()) * curvature);
    hits[i] = hitIn(i % kLegHits, static_cast<float>((1 - std::cos(turn)) / curvature), 10);
    entries[i] = i | (i > 0 && i % kLegHits == 0 ? TrackEntry<int>::kStartsLeg : 0);
  }
  HandMade<TrackData> tracks{{}};
  tracks[0].hitCount = kLegs * kLegHits;
  tracks[0].end[kFirstEnd].qOverPt = -qOverPtOf(0);
  tracks[0].needsFit = 1;
  HandMade<LaneUse> laneUse;
  HandMade<Section> sections;
  const Fitting fitting{entries,          hits,   in(geometry), in(constants.layout), in(constants.fitModel),
                        in(settings.fit), laneUse};
  runEachLane(CutSections{tracks, fitting, sections});
  ASSERT_EQ(sections.size(), 5);
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(sections[i].firstEntry, 2 * i * kLegHits);
    EXPECT_EQ(sections[i].hitCount, i < 3 ? 2 * kLegHits : kLegHits);
    EXPECT_NEAR(sections[i].qOverPt, qOverPtOf(2 * i), 0.01);
  }
  EXPECT_EQ(sections[4].hitCount, 0);
}

}  // namespace
}  // namespace tpctrack::kernels
