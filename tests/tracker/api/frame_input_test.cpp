// Time frames that are faulty, empty, hostile or oddly divided.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/tracker/frames.hpp"
#include "tracker/records/pad_run.hpp"

namespace tpctrack::testing {
namespace {

class FrameInput : public ::testing::Test {
 protected:
  /// What the tracker says to the frame once `spoil` has changed it. The frame after that must be unharmed.
  template <class Spoil>
  std::string refusalOf(Spoil spoil) {
    EventInput input = frame.input();
    std::vector<PadBlock> blocks = frame.blocks;
    spoil(input, blocks);
    input.padBlocks = blocks;
    const std::string refusal = failureOf([&] { tracker.track(input); });
    EXPECT_TRUE(Output(tracker.track(frame.input())).sameAs(expected)) << refusal;
    return refusal;
  }

  std::string refusalOfCluster(std::uint32_t row, PadCluster cluster) {
    SlicePads one;
    one.add(row, cluster, 777);
    return refusalOf([&](EventInput&, std::vector<PadBlock>& blocks) { blocks.push_back(one.block(3, false)); });
  }

  Output withBlocks(const std::vector<PadBlock>& more) {
    std::vector<PadBlock> blocks = frame.blocks;
    blocks.insert(blocks.end(), more.begin(), more.end());
    EventInput input = frame.input();
    input.padBlocks = blocks;
    return Output(tracker.track(input));
  }

  const Config config = run3(kShortestWindows);
  const Frame frame{config, 20, 20, 1};
  Tracker tracker{config.detector, config.settings};
  const Output expected{tracker.track(frame.input())};
};

TEST_F(FrameInput, AFaultIsRefusedWithItsCause) {
  using Blocks = std::vector<PadBlock>;
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.readout.driftVelocity = 0; }), "need a drift velocity");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.readout.driftVelocity = NAN; }), "the drift velocity is nan");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.readout.driftVelocity = -0.5F; }), "drift velocity is -0.5");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.readout.frameBins = 0; }), "the frame's length is 0");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.readout.frameBins = 900; }), "is outside the frame");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.readout = {.driftVelocity = 5}; }), "is this a time frame?");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.merge = false; }), "is tracked whole");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.lastSlice = 17; }), "is tracked whole");
  EXPECT_SAYS(refusalOf([](EventInput& in, Blocks&) { in.bz = NAN; }), "the field is");
  EXPECT_SAYS(refusalOf([](EventInput&, Blocks& blocks) { blocks[0].slice = 36; }), "slice 36 is outside");
  EXPECT_SAYS(refusalOf([](EventInput&, Blocks& blocks) { --blocks[0].count; }), "counts add up to");
  // Before a cluster is read.
  EXPECT_SAYS(refusalOf([](EventInput&, Blocks& blocks) { blocks.push_back({.count = kMaxClustersPerFrame}); }),
              "more than the limit of 134217728");
  EXPECT_SAYS(refusalOfCluster(0, PadCluster::of(66, 5, 1)), "slice 3, cluster 777: pad 66 is outside row 0");
  EXPECT_SAYS(refusalOfCluster(152, PadCluster::of(1, 5, 1)), "counts for 153 rows");
  EXPECT_SAYS(refusalOfCluster(0, PadCluster::of(1, frame.pads.readout.frameBins, 1)), "cluster 777: time");
}

TEST_F(FrameInput, BlocksAndTheOrderOfClustersChangeNothing) {
  std::mt19937 random(2);
  struct Part {
    std::vector<std::uint32_t> rowCounts = std::vector<std::uint32_t>(152);
    std::vector<PadCluster> clusters;
    std::vector<std::uint32_t> ids;
  };
  std::vector<Part> parts(2 * frame.blocks.size());
  for (const PadBlock& block : frame.blocks) {
    forEachRun(block, [&](const PadRun& run) {
      for (std::uint32_t i = run.count; i-- > 0;) {
        Part& part = parts[std::size_t{2} * block.slice + random() % 2];
        ++part.rowCounts[run.row];
        part.clusters.push_back(run.clusters[i]);
        part.ids.push_back(run.firstId + i);
      }
    });
  }
  std::vector<PadBlock> blocks;
  for (const Part& part : parts) {
    blocks.push_back({static_cast<std::uint32_t>(blocks.size() / 2), static_cast<std::uint32_t>(part.ids.size()),
                      part.rowCounts.data(), 152, part.clusters.data(), part.ids.data()});
  }
  std::ranges::shuffle(blocks, random);
  EventInput input = frame.input();
  input.padBlocks = blocks;
  EXPECT_TRUE(Output(tracker.track(input)).sameAs(expected));
}

TEST_F(FrameInput, EmptyTimeCostsNoWindow) {
  EventInput input = frame.input();
  const std::uint32_t windows = tracker.track(input).windows;
  input.readout.frameBins = kMaxFrameBins;
  EXPECT_EQ(tracker.track(input).windows, windows);

  SlicePads last;
  last.add(0, PadCluster::of(0, kMaxFrameBins - 0.02, 1), 1U << 30U);
  std::vector<PadBlock> blocks = frame.blocks;
  blocks.push_back(last.block(0, false));
  input.padBlocks = blocks;
  const EventOutput output = tracker.track(input);
  EXPECT_LE(output.windows, windows + 3);
  EXPECT_NEAR(output.tracks.size(), expected.tracks.size(), 3);

  input.padBlocks = {};
  EXPECT_TRUE(tracker.track(input).tracks.empty());
}

TEST_F(FrameInput, ABurstOfNoiseCostsOnlyTheTracksThatItCovers) {
  // Below and above what a window leaves out.
  for (const std::uint32_t clusters : {50'000, 1'500'000}) {
    std::mt19937 random(3);
    SlicePads noise;
    for (std::uint32_t i = 0; i < clusters; ++i) {
      const std::uint32_t row = i * 152ULL / clusters;
      noise.add(row, PadCluster::of(random() % 6500 / 100.0, 1000 + random() % 2000 / 100.0, 40), (1U << 30U) + i);
    }
    const Output output = withBlocks({noise.block(5, false)});
    expectSound(output);
    EXPECT_EQ(std::ranges::count(output.exceeded, "burst"), clusters > 1'000'000 ? 1 : 0);
    EXPECT_EQ(output.collisions.size(), expected.collisions.size()) << clusters;
    const auto isReal = [&](const Track& one) {
      return std::ranges::all_of(output.idsOf(one), [](std::uint32_t id) { return id < 1U << 30U; });
    };
    EXPECT_GT(std::ranges::count_if(output.tracks, isReal), 0.98 * std::ssize(expected.tracks)) << clusters;
  }
}

TEST(FrameProperty, RandomClustersMapsAndConditionsGiveSoundAndEqualOutputs) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const auto within = [&](float low, float high) { return std::uniform_real_distribution<float>(low, high)(random); };
    Config config = configWith(kShortestWindows + "detector.file = '" +
                               std::array{"alice-run3", "sphenix-like", "star", "generic-12"}[seed % 4] + "'");
    const Frame frame(simulateFrame(config.detector, {.multiplicity = 15, .collisions = 12},
                                    {.collisionsPerBin = seed % 2 == 0 ? 0.01 : 1, .cutsTracks = seed % 2 == 0}, seed));
    // None of these is what the clusters were made with.
    config.detector.conditions.driftScale = {within(0.5F, 2), within(0.5F, 2)};
    config.detector.conditions.zOffset = {within(-100, 100), within(-100, 100)};
    if (seed % 3 != 0) config.detector.distortions = spaceCharge(config.detector, within(-10, 10));
    EventInput input = frame.input();
    input.bz = std::array{0.0F, 0.5F, -3.0F}[random() % 3];
    input.readout.driftVelocity *= within(0.3F, 3);

    const Output output(Tracker(config.detector, config.settings, {.backend = "cpu-scalar"}).track(input));
    SCOPED_TRACE(seed);
    expectSound(output);
    EXPECT_TRUE(Output(Tracker(config.detector, config.settings, {.threads = 2}).track(input)).sameAs(output));
  }
}

}  // namespace
}  // namespace tpctrack::testing
