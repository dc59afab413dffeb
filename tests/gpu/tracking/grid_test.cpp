// Slices whose clusters lie otherwise than their grid, which has one shape for all rows, expects.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/gpu/backends/device_shape.hpp"

namespace tpctrack::testing {
namespace {

constexpr std::uint32_t kFirstNoiseId = 1'000'000;

/// Each stays in slice 0, and moves 10 to 30 cm along its rows, one way or the other.
SimulatedEvent fanInOneSlice(const Config& config) {
  std::vector<Launch> particles;
  for (int i = 0; i < 8; ++i) {
    const int charge = i % 2 == 0 ? 1 : -1;
    particles.push_back(Launch::fromAngles(211 * charge, 1 + 0.1 * i, 0.175 + 0.07 * charge, 0.1 + 0.1 * i));
  }
  return simulateParticles(config.detector, SimulationOptions::clean(0.5F), particles, 1);
}

void addNoise(SimulatedEvent& event, const Config& config, std::uint32_t firstRow, std::uint32_t rows,
              std::uint32_t clusters) {
  std::mt19937 random(7);
  std::uniform_real_distribution<float> within(0, 1);
  for (std::uint32_t i = 0; i < clusters; ++i) {
    const std::uint32_t row = firstRow + i % rows;
    const float x = config.detector.rows[row].x;
    event.slices[0].add({kFirstNoiseId + i, row, x, 0.35F * x * (within(random) - 0.5F), 250 * within(random), 50});
  }
}

void expectTheWholeFan(const Output& output) {
  EXPECT_TRUE(output.exceeded.empty());
  const auto isWhole = [&](const Track& found) {
    return std::ranges::count_if(output.idsOf(found), [](std::uint32_t id) { return id < kFirstNoiseId; }) >= 154;
  };
  EXPECT_EQ(std::ranges::count_if(output.tracks, isWhole), 8);
}

TEST(Grid, TracksCrossTheStripsOfACrowdedSliceAlikeOnEveryBackEnd) {
  const Config config = loadConfig();
  SimulatedEvent event = fanInOneSlice(config);
  // Enough for four strips.
  addNoise(event, config, 0, 159, 85'000);
  const Output expected = track(event, config, {.backend = "cpu-scalar"});
  expectTheWholeFan(expected);
  for (const BackendStatus& backend : listBackends()) {
    if (!backend.available) continue;
    EXPECT_TRUE(track(event, config, {.backend = backend.name, .fallBackToCpu = false}).sameAs(expected))
        << backend.name;
  }
  EXPECT_TRUE(trackInDeviceShape(event, config).sameAs(expected));
}

TEST(Grid, ARowFullOfNoiseInAQuietSliceCostsNoTrack) {
  const Config config = loadConfig();
  SimulatedEvent event = fanInOneSlice(config);
  // A cluster for every three pads and five time bins.
  addNoise(event, config, 70, 1, 5'000);
  expectTheWholeFan(track(event, config));
}

}  // namespace
}  // namespace tpctrack::testing
