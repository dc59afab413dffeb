// Trackers on every back end with a device that runs here.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "gpu/device/slot.hpp"
#include "tests/tracker/frames.hpp"
#include "tracker/api/backend_runner.hpp"
#include "tracker/api/self_check.hpp"

namespace tpctrack::testing {
namespace {

using namespace kernels;

/// Every back end with a device. That opencl is among them is a test of its own.
std::vector<std::string> deviceBackends() {
  std::vector<std::string> names;
  for (const BackendStatus& backend : listBackends()) {
    if (!backend.devices.empty()) names.push_back(backend.name);
  }
  return names;
}

/// Events of many sizes and fields, with what the CPU makes of each.
struct Sample {
  Config config;
  std::vector<SimulatedEvent> events;
  std::vector<std::vector<ClusterColumns>> blocks;
  std::vector<EventInput> inputs;

  explicit Sample(const std::vector<double>& multiplicities, const std::string& toml = "") : config(configWith(toml)) {
    for (const double multiplicity : multiplicities) {
      events.push_back(
          collision(multiplicity, events.size(), std::array{0.5F, -0.5F, 0.0F}[events.size() % 3], config));
      blocks.push_back(events.back().blocks());
      inputs.push_back({events.back().bz, blocks.back()});
    }
  }
  [[nodiscard]] Tracker on(const std::string& backend, DeviceOptions device = {},
                           std::shared_ptr<DeviceHealth> health = {}) const {
    device.timeLimitSeconds = 600;
    return {config.detector, config.settings, {.backend = backend, .device = device, .health = std::move(health)}};
  }
  [[nodiscard]] bool isRight(std::size_t index, const EventOutput& output) const {
    return differingPart(output, on("cpu-scalar").track(inputs[index])) == nullptr;
  }
  /// Gives the events that were tracked together.
  std::vector<std::size_t> expectRightTogether(Tracker& tracker) const {
    std::vector<std::size_t> received;
    tracker.trackTogether(inputs, [&](std::size_t index, const EventOutput& output) {
      received.push_back(index);
      EXPECT_EQ(output.backend, tracker.backend());
      EXPECT_TRUE(isRight(index, output)) << tracker.backend() << ", event " << index;
    });
    return received;
  }
  void expectRightOn(std::string_view backend, Tracker& tracker, std::size_t index) const {
    const EventOutput output = tracker.track(inputs[index]);
    EXPECT_TRUE(output.backend.starts_with(backend)) << output.backend << ": " << tracker.health().fault();
    EXPECT_TRUE(isRight(index, output)) << output.backend << ", event " << index;
  }
};

class Device : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_GE(std::ranges::count(backends_, "opencl"), TPCTRACK_HAS_OPENCL) << "PoCL is needed";
    if (backends_.empty()) GTEST_SKIP() << "this build has no back end with a device here";
  }
  const std::vector<std::string> backends_ = deviceBackends();
};

TEST_F(Device, ABatchGivesWhatItsEventsGiveAlone) {
  Sample sample({7, 0.01, 60, 3, 7, 20, 7, 7, 1, 7, 7});
  sample.inputs[1].blocks = {};
  sample.inputs[9].merge = sample.inputs[10].merge = false;
  for (const std::string& backend : backends_) {
    // Debug mode spoils the scratch memory, so a kernel that reads what none wrote shows too.
    for (const bool debug : {false, true}) {
      Tracker tracker = sample.on(backend, {.batchEvents = 6, .debug = debug});
      EXPECT_EQ(sample.expectRightTogether(tracker).size(), 11);
      EXPECT_EQ(tracker.health().launches, 3);
    }
    Tracker narrow = sample.on(backend, {.batchClusters = 1});
    EXPECT_EQ(sample.expectRightTogether(narrow).size(), 11);
    EXPECT_EQ(narrow.health().launches, 11);
  }
}

TEST_F(Device, AFaultyEventSpoilsNoOtherOfItsBatch) {
  Sample sample({7, 7, 7, 7, 7});
  for (SliceClusters& slice : sample.events[1].slices) std::ranges::fill(slice.z, NAN);
  sample.inputs[3].bz = 100;
  for (const std::string& backend : backends_) {
    Tracker tracker = sample.on(backend);
    EXPECT_EQ(sample.expectRightTogether(tracker), (std::vector<std::size_t>{0, 2, 4}));
    EXPECT_THROW(tracker.track(sample.inputs[1]), std::invalid_argument);
    EXPECT_THROW(tracker.track(sample.inputs[3]), std::invalid_argument);
    EXPECT_TRUE(tracker.health().inService());
  }
}

TEST_F(Device, EventsAtTheLimitsGiveWhatTheCpuGives) {
  Sample sample({7, 7, 7, 20});
  std::mt19937 random(2);
  std::uint32_t id = 1'000'000;
  const auto add = [&](int event, std::uint32_t row, float y, float z) {
    sample.events[event].slices[2].add({id++, row, sample.config.detector.rows[row].x, y, z, 50});
  };
  // More seeds than there is room for; one point; a burst of noise; and extreme values, denormals among them.
  for (std::uint32_t i = 0; i < 159 * 60; ++i) {
    const std::uint32_t row = i / 60;
    const float slope = 0.001F * static_cast<float>(i % 60 * 20 + row / 6 * 7 % 20);
    if (row % 6 < 5) add(0, row, static_cast<float>(row / 6 % 3 * 3), slope * sample.config.detector.rows[row].x);
  }
  for (int i = 0; i < 5000; ++i) add(1, 80, 1, 240);
  std::uniform_real_distribution<float> within(0, 10);
  for (std::uint32_t i = 0; i < 20'000; ++i) add(2, 20 + i % 10, within(random), 100 + within(random));
  for (SliceClusters& slice : sample.events[3].slices) {
    for (std::vector<float>* column : {&slice.x, &slice.y, &slice.z}) {
      for (float& value : *column) {
        if (random() % 20 == 0) value = std::array{-kMaxCoordinate, kMaxCoordinate, -0.0F, 1e-40F}[random() % 4];
      }
    }
  }
  for (std::size_t i = 0; i < 4; ++i) sample.inputs[i].blocks = sample.blocks[i] = sample.events[i].blocks();

  for (const std::string& backend : backends_) {
    Tracker tracker = sample.on(backend, {.debug = true});
    EXPECT_EQ(sample.expectRightTogether(tracker), (std::vector<std::size_t>{1, 2, 3}));
    sample.expectRightOn(backend, tracker, 0);
    EXPECT_GT(tracker.track(sample.inputs[0]).retries, 0);
    for (const std::size_t i : {1, 2}) EXPECT_FALSE(tracker.track(sample.inputs[i]).exceededLimits.empty()) << i;
  }
}

TEST_F(Device, GivenSegmentsAreMergedInABatchToo) {
  Sample sample({30, 7, 15});
  std::vector<Output> found;
  for (EventInput& input : sample.inputs) {
    found.emplace_back(sample.on("cpu-scalar").track(input));
    input.findSegments = false;
    input.segments = found.back().segments;
    input.segmentClusterIds = found.back().segmentIds;
  }
  for (const std::string& backend : backends_) {
    Tracker tracker = sample.on(backend, {.debug = true});
    EXPECT_EQ(sample.expectRightTogether(tracker).size(), 3);
  }
}

TEST_F(Device, EveryStageAgreesWithTheCpu) {
  const Sample sample({300});
  const auto stagesOn = [&](const std::string& backend) {
    std::vector<std::pair<std::string, std::size_t>> stages;
    const EventOutput output =
        sample.on(backend, {.selfCheck = false, .debug = true})
            .track(sample.inputs[0], [&](std::string_view stage, std::span<const std::byte> records, std::size_t) {
              const std::string_view bytes(reinterpret_cast<const char*>(records.data()), records.size());
              stages.emplace_back(stage, std::hash<std::string_view>{}(bytes));
            });
    EXPECT_EQ(output.backend, backend);
    return stages;
  };
  for (const std::string& backend : backends_) EXPECT_EQ(stagesOn(backend), stagesOn("cpu-scalar"));
}

TEST_F(Device, TrackersSideBySideDoNotDisturbEachOther) {
  const Sample sample({40, 7, 80, 7});
  for (const std::string& backend : backends_) {
    std::vector<std::jthread> threads;
    for (std::size_t thread = 0; thread < 3; ++thread) {
      threads.emplace_back([&, thread] {
        Tracker tracker = sample.on(backend);
        for (std::size_t i = 0; i < 4; ++i) sample.expectRightOn(backend, tracker, (i + thread) % 4);
      });
    }
  }
}

TEST_F(Device, AnEventPastTheBudgetGoesToTheCpuAndTheDeviceStays) {
  const Sample sample({7, 300, 7});
  for (const std::string& backend : backends_) {
    Tracker tracker = sample.on(backend, {.memoryBytes = 30 << 20});
    EXPECT_EQ(sample.expectRightTogether(tracker), (std::vector<std::size_t>{0, 2}));
    sample.expectRightOn("cpu-", tracker, 1);
    sample.expectRightOn(backend, tracker, 2);
    EXPECT_EQ(tracker.health().oversizedEvents, 1);
    EXPECT_SAYS(failureOf([&] { return sample.on(backend, {.memoryBytes = 1000}); }), "budget is too small");
  }
}

TEST_F(Device, NoEventOfALaunchLeavesIfALaterOneFailsItsCrossCheck) {
  Sample sample({7, 7, 7});
  // The drill spoils the launch's first segment, which is then the last event's.
  sample.inputs[0].blocks = sample.inputs[1].blocks = {};
  for (const std::string& backend : backends_) {
    Tracker tracker = sample.on(backend, {.crossCheckEvery = 3, .injectFault = "wrong_result", .injectAtLaunch = 2});
    sample.expectRightOn(backend, tracker, 2);
    EXPECT_EQ(sample.expectRightTogether(tracker).size(), 0);
    EXPECT_SAYS(tracker.health().fault(), "in a cross-check");
  }
}

TEST_F(Device, NothingLeavesOnceAnotherStreamHasMetAFault) {
  const Sample sample({7, 7, 7});
  for (const std::string& backend : backends_) {
    auto health = std::make_shared<DeviceHealth>();
    int received = 0;
    sample.on(backend, {}, health).trackTogether(sample.inputs, [&](std::size_t, const EventOutput&) {
      ++received;
      health->takeOutOfService("while a batch leaves");
    });
    EXPECT_EQ(received, 1);

    health = std::make_shared<DeviceHealth>();
    Tracker tracker = sample.on(backend, {}, health);
    const EventOutput output =
        tracker.track(sample.inputs[0], [&](auto...) { health->takeOutOfService("during a launch"); });
    EXPECT_TRUE(output.backend.starts_with("cpu-")) << output.backend;
  }
}

/// CUDA's error lasts as long as the process, and would fail the tests after it. scripts/gpu-check drills it.
bool canDrill(std::string_view backend, std::string_view fault) { return backend != "cuda" || fault != "error"; }

TEST_F(Device, AFaultTakesItFromEveryTracker) {
  const Sample sample({7, 20});
  for (const std::string& backend : backends_) {
    for (const char* fault : {"error", "out_of_memory", "wrong_result"}) {
      if (!canDrill(backend, fault)) continue;
      int calls = 0;
      const auto health = std::make_shared<DeviceHealth>([&](const std::string&) { ++calls; });
      Tracker sound = sample.on(backend, {}, health);
      Tracker failing = sample.on(backend, {.crossCheckEvery = 1, .injectFault = fault, .injectAtLaunch = 2}, health);
      sample.expectRightOn(backend, failing, 0);
      EXPECT_EQ(sample.expectRightTogether(failing).size(), 0) << fault;
      sample.expectRightOn("cpu-", failing, 1);
      sample.expectRightOn("cpu-", sound, 0);
      EXPECT_EQ(calls, 1);
      EXPECT_EQ(health->eventsAfterFault, 2);
    }
  }
}

TEST_F(Device, ANamedOneThatCannotStartOrFailsItsSelfCheckIsAnError) {
  const Sample sample({});
  for (const std::string& backend : backends_) {
    const auto failureWith = [&](const DeviceOptions& device) {
      return failureOf([&] { return sample.on(backend, device); });
    };
    EXPECT_SAYS(failureWith({.injectFault = "wrong_result"}), "in the self-check, its segments differ");
    if (canDrill(backend, "error")) {
      EXPECT_SAYS(failureWith({.injectFault = "error"}), "cannot run: launching a kernel");
    }
    EXPECT_SAYS(failureWith({.index = 99}), "there is no device 99");
    EXPECT_THROW(static_cast<void>(sample.on(backend, {.injectFault = "flood"})), std::invalid_argument);
  }
  EXPECT_NE(sample.on("auto").backend(), "opencl");
}

TEST_F(Device, EachEventIsTrackedWithItsOwnDistortionMap) {
  Sample sample({7, 7, 7, 7, 7, 7, 7});
  const std::array maps{spaceCharge(sample.config.detector, 1), spaceCharge(sample.config.detector, -1)};
  const std::array<const DistortionMap*, 7> used{maps[0].get(), maps[0].get(), maps[1].get(), nullptr,
                                                 maps[1].get(), maps[0].get(), maps[0].get()};
  for (std::size_t i = 0; i < used.size(); ++i) sample.inputs[i].distortions = used.at(i);
  for (const std::string& backend : backends_) {
    Tracker tracker = sample.on(backend);
    EXPECT_EQ(sample.expectRightTogether(tracker).size(), used.size());
    for (std::size_t i = 0; i < used.size(); ++i) sample.expectRightOn(backend, tracker, i);
  }
}

TEST(CrossCheck, TakesCarriedClustersInAnyOrderWithinASlice) {
  const auto in = [](int slice, unsigned id) {
    return kernels::CarriedCluster{90, 1, -300, kernels::HitTag<int>::of(slice, 5), id, 40};
  };
  const std::vector clusters{in(0, 1), in(0, 2), in(3, 3)};
  EXPECT_TRUE(carryTheSame(clusters, std::vector{in(0, 2), in(0, 1), in(3, 3)}));
  EXPECT_FALSE(carryTheSame(clusters, std::vector{in(3, 3), in(0, 1), in(0, 2)}));
  EXPECT_FALSE(carryTheSame(clusters, std::vector{in(0, 1), in(0, 4), in(3, 3)}));
}

TEST_F(Device, AFaultWithinATimeFrameChangesNoTrack) {
  const Config config = run3(kShortestWindows);
  const Frame frame(config, 10, 16, 1);
  const Output expected = track(frame, config, {.backend = "cpu-scalar"});
  for (const std::string& backend : backends_) {
    const DeviceOptions device{
        .timeLimitSeconds = 600, .crossCheckEvery = 1, .injectFault = "error", .injectAtLaunch = 3};
    Tracker tracker(config.detector, config.settings, {.backend = backend, .device = device});
    EXPECT_TRUE(Output(tracker.track(frame.input())).sameAs(expected)) << backend;
    EXPECT_EQ(tracker.health().deviceEvents, 2);
    EXPECT_GT(tracker.health().eventsAfterFault, 0);
  }
}

}  // namespace
}  // namespace tpctrack::testing
