#include <gtest/gtest.h>
#include <xmmintrin.h>

#include <algorithm>
#include <random>

#include "tests/tracker/backends/device_shape.hpp"
#include "tests/tracker/frames.hpp"

namespace tpctrack::testing {
namespace {

std::vector<Cluster> clustersOf(const SliceClusters& slice) {
  std::vector<Cluster> clusters;
  for (std::size_t i = 0; i < slice.id.size(); ++i) {
    clusters.push_back({slice.id[i], slice.row[i], slice.x[i], slice.y[i], slice.z[i], slice.charge[i]});
  }
  return clusters;
}

SimulatedEvent shuffled(SimulatedEvent event) {
  std::mt19937 random(5);
  for (SliceClusters& slice : event.slices) {
    std::vector<Cluster> clusters = clustersOf(slice);
    std::ranges::shuffle(clusters, random);
    slice = {};
    for (const Cluster& cluster : clusters) slice.add(cluster);
  }
  return event;
}

/// Positions on a coarse grid, and every tenth cluster twice, so that keys tie everywhere.
SimulatedEvent withTies(SimulatedEvent event) {
  std::uint32_t nextId = 1U << 30U;
  for (SliceClusters& slice : event.slices) {
    for (float& z : slice.z) z = std::round(z * 8) / 8;
    for (float& y : slice.y) y = std::round(y * 8) / 8;
    for (Cluster cluster : clustersOf(slice)) {
      if (cluster.id % 10 != 0) continue;
      cluster.id = nextId++;
      slice.add(cluster);
    }
  }
  return event;
}

std::vector<SimulatedEvent> variedEvents() {
  return {collision(7, 1), collision(150, 2, -0.5F), collision(40, 3, 0), withTies(collision(60, 4))};
}

TEST(Identity, EveryBackEndAndThreadCountGivesTheSameBytes) {
  for (const SimulatedEvent& event : variedEvents()) {
    const Output expected = track(event, loadConfig(), {.backend = "cpu-scalar"});
    ASSERT_FALSE(expected.tracks.empty());
    for (const BackendStatus& backend : listBackends()) {
      if (!backend.available) continue;
      for (const int threads : {1, 2, 5}) {
        if (threads > 1 && !backend.devices.empty()) continue;
        EXPECT_TRUE(track(event, loadConfig(), {.backend = backend.name, .threads = threads, .fallBackToCpu = false})
                        .sameAs(expected))
            << backend.name << threads;
      }
    }
  }
}

TEST(Identity, TheyDoForADistortedTimeFrameInManyWindowsToo) {
  Config config = run3(kShortestWindows + "tracking.output.residuals = 1");
  config.detector.distortions = spaceCharge(config.detector, 4);
  const Frame frame(config, 25, 16, 1);
  const Output expected = track(frame, config, {.backend = "cpu-scalar"});
  ASSERT_GT(expected.collisions.size(), 12);
  for (const BackendStatus& backend : listBackends()) {
    if (!backend.available) continue;
    for (const int threads : {1, 2, 5}) {
      if (threads > 1 && !backend.devices.empty()) continue;
      const TrackerOptions options{.backend = backend.name, .threads = threads, .fallBackToCpu = false};
      EXPECT_TRUE(track(frame, config, options).sameAs(expected)) << backend.name << threads;
    }
  }
  config.settings = run3().settings;
  EXPECT_TRUE(trackInDeviceShape(frame.input(), config).sameAs(track(frame, config)));
}

TEST(Identity, TheWayADeviceDividesTheWorkChangesNothing) {
  for (const SimulatedEvent& event : variedEvents()) {
    const Output expected = track(event);
    ASSERT_EQ(expected.retries, 0);
    EXPECT_TRUE(trackInDeviceShape(event, loadConfig()).sameAs(expected));
  }
}

TEST(Identity, TheOrderOfClustersChangesNothing) {
  for (const SimulatedEvent& event : variedEvents()) EXPECT_TRUE(track(shuffled(event)).sameAs(track(event)));
}

TEST(Identity, NorDoesTheirDivisionIntoBlocks) {
  const SimulatedEvent event = collision(40, 6);
  std::vector<ClusterColumns> blocks;
  for (ClusterColumns block : event.blocks()) {
    const std::uint32_t half = block.count / 2;
    blocks.push_back({block.slice, block.count - half, block.id + half, block.row + half, block.x + half,
                      block.y + half, block.z + half, block.charge + half});
    block.count = half;
    blocks.insert(blocks.begin(), block);
  }
  const Config config = loadConfig();
  EXPECT_TRUE(Output(Tracker(config.detector, config.settings).track({event.bz, blocks})).sameAs(track(event)));
}

TEST(Identity, NorDoTheEventsThatCameBefore) {
  const Config config = loadConfig();
  Tracker tracker(config.detector, config.settings);
  for (const double multiplicity : {5, 300, 20, 100, 5}) {
    const SimulatedEvent event = collision(multiplicity, 7);
    EXPECT_TRUE(Output(tracker.track({event.bz, event.blocks()})).sameAs(track(event))) << multiplicity;
  }
}

TEST(Identity, NorDoesTheCallersRoundingMode) {
  const SimulatedEvent event = collision(20, 8);
  const Output expected = track(event);
  const Config config = loadConfig();
  Tracker tracker(config.detector, config.settings);
  const unsigned usual = _mm_getcsr();
  _mm_setcsr(usual | _MM_FLUSH_ZERO_ON | _MM_ROUND_TOWARD_ZERO);
  const Output got(tracker.track({event.bz, event.blocks()}));
  const unsigned after = _mm_getcsr();
  _mm_setcsr(usual);
  EXPECT_TRUE(got.sameAs(expected));
  EXPECT_NE(after & _MM_FLUSH_ZERO_ON, 0);
}

TEST(Identity, EveryStageOfADenseEventAgrees) {
  const Config config = loadConfig();
  const SimulatedEvent event = collision(1500, 9);
  const auto stagesOn = [&](const std::string& backend) {
    std::vector<std::pair<std::string, std::size_t>> stages;
    Tracker(config.detector, config.settings, {.backend = backend})
        .track({event.bz, event.blocks()},
               [&](std::string_view stage, std::span<const std::byte> records, std::size_t) {
                 const std::string_view bytes(reinterpret_cast<const char*>(records.data()), records.size());
                 stages.emplace_back(stage, std::hash<std::string_view>{}(bytes));
               });
    return stages;
  };
  const auto expected = stagesOn("cpu-scalar");
  EXPECT_GT(expected.size(), 10);
  EXPECT_EQ(stagesOn("auto"), expected);
}

}  // namespace
}  // namespace tpctrack::testing
