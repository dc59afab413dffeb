// Small events that share a CPU's lanes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>

#include "tests/tracker/frames.hpp"

namespace tpctrack::testing {
namespace {

struct Together {
  std::vector<std::optional<Output>> outputs;
  /// Of the stage `follow`, which events that went together have in common.
  std::vector<double> laneUse;
  /// They were tracked alone, if they could be.
  std::vector<std::size_t> leftOut;

  Together(const std::vector<SimulatedEvent>& events, const Config& config, const TrackerOptions& options = {})
      : outputs(events.size()), laneUse(events.size()) {
    std::deque<std::vector<ClusterColumns>> blocks;
    std::vector<EventInput> inputs;
    inputs.reserve(events.size());
    for (const SimulatedEvent& event : events) inputs.push_back({event.bz, blocks.emplace_back(event.blocks())});
    Tracker tracker(config.detector, config.settings, options);
    const auto receive = [&](std::size_t index, const EventOutput& output) {
      EXPECT_FALSE(outputs[index]) << index;
      outputs[index].emplace(output);
      laneUse[index] = laneUseOf(output);
    };
    tracker.trackTogether(inputs, receive);
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (outputs[i]) continue;
      leftOut.push_back(i);
      failureOf([&] { receive(i, tracker.track(inputs[i])); });
    }
  }

  static double laneUseOf(const EventOutput& output) {
    const auto& [name, seconds, lanesFull] = output.stages[4];
    EXPECT_STREQ(name, "follow");
    return lanesFull;
  }
};

std::vector<SimulatedEvent> smallEvents(const Config& config, int count) {
  std::vector<SimulatedEvent> events;
  events.reserve(count);
  for (int i = 0; i < count; ++i) events.push_back(collision(1 + i * 7 % 11, i, 0.5F, config));
  return events;
}

TEST(CpuBatch, GivesEachEventTheBytesThatItHasAlone) {
  Config distorted = configWith("tracking.output.residuals = 1");
  distorted.detector.distortions = spaceCharge(distorted.detector, 0.2F);
  for (const Config& config : {loadConfig(), distorted}) {
    std::vector<SimulatedEvent> events = smallEvents(config, 30);
    for (const int empty : {0, 3}) events[empty].slices.assign(events[empty].slices.size(), {});
    events[12] = collision(300, 1, 0.5F, config);
    events[17] = collision(5, 2, -0.5F, config);
    events[18] = collision(5, 3, 0, config);
    for (const BackendStatus& backend : listBackends()) {
      if (!backend.available || !backend.devices.empty()) continue;
      const Together together(events, config, {.backend = backend.name});
      EXPECT_EQ(std::ranges::count(together.leftOut, 12), 1);
      EXPECT_LT(together.leftOut.size(), 4);
      for (std::size_t i = 0; i < events.size(); ++i) {
        EXPECT_TRUE(together.outputs[i].value().sameAs(track(events[i], config))) << backend.name << ", event " << i;
      }
    }
  }
}

TEST(CpuBatch, FillsTheLanesBetterThanEventsAlone) {
  const Config config = loadConfig();
  const std::vector<SimulatedEvent> events = smallEvents(config, 4);
  const Together together(events, config, {.backend = "cpu-avx2"});
  const Together alone(events, config, {.backend = "cpu-avx2", .device = {.batchEvents = 1}});
  for (std::size_t i = 0; i < events.size(); ++i) EXPECT_GT(together.laneUse[i], alone.laneUse[i]) << i;
}

TEST(CpuBatch, LeavesOutAFaultyEventAndNoOther) {
  const Config config = loadConfig();
  std::vector<SimulatedEvent> events = smallEvents(config, 7);
  events[2].slices[7].add({1U << 30U, 3, 90, NAN, 10, 50});
  events[4].bz = 1000;
  const Together together(events, config);
  EXPECT_EQ(together.leftOut, (std::vector<std::size_t>{2, 4}));
  for (std::size_t i = 0; i < events.size(); ++i) {
    ASSERT_EQ(together.outputs[i].has_value(), i != 2 && i != 4) << i;
    EXPECT_TRUE(!together.outputs[i] || together.outputs[i]->sameAs(track(events[i]))) << i;
  }
}

TEST(CpuBatch, PutsAnExceededLimitDownToItsOwnEvent) {
  const Config config = loadConfig();
  std::vector<SimulatedEvent> events = smallEvents(config, 3);
  // A line of clusters, which runs into more than a search looks at, in two cells that can each hold them.
  // The slice then has 20 cells in z, of 13.75 cm each, from -25 cm.
  constexpr float kCellBorder = 16.25F;
  SliceClusters& slice = events[1].slices[5] = {};
  const auto add = [&](std::uint32_t row, float y, float z) {
    slice.add({static_cast<std::uint32_t>((1U << 30U) + slice.id.size()), row, config.detector.rows[row].x, y, z, 50});
  };
  for (std::uint32_t row = 20; row < 159; ++row) add(row, 0, kCellBorder);
  for (int i = 0; i < 1500; ++i)
    add(60, 9 + 0.001F * static_cast<float>(i), kCellBorder + 0.001F * static_cast<float>(i - 750));
  const Together together(events, config);
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Output alone = track(events[i]);
    EXPECT_EQ(alone.exceeded, i == 1 ? std::vector<std::string>{"search_window"} : std::vector<std::string>{});
    EXPECT_EQ(together.outputs[i].value().exceeded, alone.exceeded) << i;
    EXPECT_TRUE(together.outputs[i].value().sameAs(alone)) << i;
  }
}

}  // namespace
}  // namespace tpctrack::testing
