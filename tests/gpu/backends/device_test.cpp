// The devices' host side: its parts alone, and the whole on every device that the machine has. PoCL is one.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "gpu/api/backend_runner.hpp"
#include "gpu/api/self_check.hpp"
#include "gpu/backends/device/choice.hpp"
#include "gpu/backends/device/slot.hpp"
#include "gpu/backends/device/sort_scan.hpp"
#include "tests/gpu/support.hpp"

namespace tpctrack::testing {
namespace {

using namespace kernels;

template <class Call>
std::string failureOf(Call call) {
  try {
    call();
  } catch (const std::exception& failure) {
    return failure.what();
  }
  return "no failure";
}

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)

template <class T>
void point(Buffer<T>& buffer, std::vector<T>& values) {
  buffer.offset = reinterpret_cast<std::intptr_t>(values.data()) - reinterpret_cast<std::intptr_t>(&buffer);
}

TEST(DeviceSort, IsStableAtEveryNumberOfLevels) {
  std::mt19937_64 random(1);
  for (const int count : {0, 1, 2, 127, 128, 129, 2047, 2048, 2049, 5000, 32769}) {
    std::vector<Key> keys(count);
    for (Key& key : keys) key = random() % 4 == 0 ? lastKey() : random() % 50 << random() % 58;
    std::vector<int> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](int item) { return keys[item]; });

    std::vector<Key> sorted(count);
    std::vector<Key> spareKeys(count);
    std::vector<int> order(count);
    std::vector<int> spareOrder(count);
    DeviceWorkspace w{};
    point(w.sortedKeys, sorted);
    point(w.spareKeys, spareKeys);
    point(w.order, order);
    point(w.spareOrder, spareOrder);
    w.listed = count;
    std::ranges::copy(keys, keysBefore(w, levelsToSort(count)));
    // A plan has the levels of the largest count that could be.
    for (MergeRuns merge{0}; merge.level < 5; ++merge.level) {
      for (int item = merge.count(w) - 1; item >= 0; --item) merge.run(w, item);
    }
    EXPECT_EQ(order, expected) << count;
    std::ranges::sort(keys);
    EXPECT_EQ(sorted, keys) << count;
  }
}

TEST(DeviceChoice, TakesTheLargestGpuThatFitsOrSaysWhyNot) {
  constexpr std::size_t kGiB = 1U << 30U;
  const std::vector<DeviceInfo> devices{{"processor", "", false, 256, 512 * kGiB},
                                        {"old", "it is too old", true, 200, 16 * kGiB},
                                        {"roomy", "", true, 80, 48 * kGiB},
                                        {"fast", "", true, 132, 24 * kGiB},
                                        {"fast too", "", true, 132, 24 * kGiB}};
  EXPECT_EQ(chooseDevice(devices, -1, 0), 3);
  EXPECT_EQ(chooseDevice(devices, -1, 30 * kGiB), 2);
  EXPECT_EQ(chooseDevice(devices, -1, 100 * kGiB), 0);
  EXPECT_EQ(chooseDevice(devices, 4, 0), 4);
  EXPECT_EQ(failureOf([&] { chooseDevice(devices, 1, 0); }), "device 1: old, 16384 MiB: it is too old");
  EXPECT_SAYS(failureOf([&] { chooseDevice(devices, 3, 30 * kGiB); }), "less memory than the budget");
  EXPECT_SAYS(failureOf([&] { chooseDevice(devices, 5, 0); }), "there is no device 5");
  EXPECT_SAYS(failureOf([&] { chooseDevice({}, -1, 0); }), "no device");
}

/// Counts calls, runs nothing and fetches zeros, which read as events without tracks.
struct CountingQueue : Queue {
  static inline std::map<std::string, std::size_t> calls;
  static inline std::string failingKernel;
  static inline std::size_t freeBytes = SIZE_MAX;
  static inline thread_local int openRanges = 0;
  std::array<std::vector<SliceCounts>, 2> pinned;
  bool failed = false;

  void resizeArena(std::size_t bytes) override {
    ++calls["allocations"];
    if (bytes > freeBytes) throw std::runtime_error("out of memory");
    calls["arena"] = bytes;
  }
  std::byte* resizePinned(PinnedUse use, std::size_t bytes) override {
    ++calls["allocations"];
    auto& memory = pinned.at(static_cast<int>(use));
    memory.assign(bytes / sizeof(SliceCounts) + 1, {});
    return reinterpret_cast<std::byte*>(memory.data());
  }
  void send(const std::byte*, std::size_t, std::size_t) override { ++calls["sends"]; }
  void fetch(std::size_t, std::byte* to, std::size_t bytes) override { std::memset(to, 0, bytes); }
  void launch(const kernels::Launch& launch) override {
    failed |= kernelEntries()[launch.kernel].name == failingKernel;
  }
  void mark(int) override {}
  void run(const Plan&) override {
    ++calls["plans"];
    EXPECT_EQ(openRanges, 1) << "a profiler's range must be open on the thread that launches";
  }
  void wait() override {
    ++calls["waits"];
    if (failed) throw std::runtime_error("a bad address");
  }
  double secondsBetween(int, int) override { return 0; }
};

struct CountedSlot {
  static constexpr Driver kDriver{
      nullptr, [](int) -> std::unique_ptr<Queue> { return std::make_unique<CountingQueue>(); },
      [](const char*) { ++CountingQueue::openRanges; }, [] { --CountingQueue::openRanges; }};
  Config config = loadConfig();
  JobBuilder builder{config.detector, config.settings};
  SimulatedEvent event = collision(20, 1);
  std::vector<ClusterColumns> blocks = event.blocks();
  std::unique_ptr<Slot, Slot::Closer> slot;

  explicit CountedSlot(const DeviceOptions& options)
      : slot(new Slot(kDriver, {"", "", true, 1, SIZE_MAX, SIZE_MAX},
                      {&builder.geometry(), 1, -1, deviceSetupOf(options)})) {
    CountingQueue::calls.clear();
    slot->open(0);
  }
  std::size_t run(std::size_t events) {
    const std::vector<TpctrackJob> jobs(events, builder.build({event.bz, blocks}));
    std::vector<TpctrackResult> results(events);
    return slot->run(jobs, results.data());
  }
};

TEST(DeviceSlot, OnceWarmABatchIsOneCopyOnePlanTwoWaitsAndNoAllocation) {
  CountedSlot counted({});
  counted.run(40);
  for (const std::size_t events : {1, 7, 40}) {
    CountingQueue::calls.clear();
    EXPECT_EQ(counted.run(events), events);
    EXPECT_EQ(CountingQueue::calls, (std::map<std::string, std::size_t>{{"plans", 1}, {"sends", 1}, {"waits", 2}}));
  }
}

TEST(DeviceSlot, ABatchIsCutToTheBudget) {
  constexpr std::int64_t kBudget = 100 << 20;
  const std::size_t taken = CountedSlot({.memoryBytes = 3 * kBudget, .sharers = 3}).run(200);
  EXPECT_TRUE(taken > 1 && taken < 200) << taken;
  EXPECT_EQ(CountedSlot({.memoryBytes = 1 << 20}).run(200), 0);
}

TEST(DeviceSlot, ItsShareOfABudgetIsAllocatedAtTheStartAndNeverAgain) {
  CountedSlot counted({.memoryBytes = 300 << 20, .sharers = 3});
  EXPECT_EQ(std::exchange(CountingQueue::calls["arena"], 0), 100 << 20);
  for (const std::size_t events : {1, 200}) counted.run(events);
  EXPECT_EQ(CountingQueue::calls["arena"], 0);
}

TEST(DeviceSlot, ItDoesWithoutSpareMemoryThatDoesNotFit) {
  CountedSlot({}).run(10);
  const std::size_t withSpare = CountingQueue::calls["arena"];
  CountingQueue::freeBytes = withSpare - 1;
  EXPECT_EQ(CountedSlot({}).run(10), 10);
  CountingQueue::freeBytes = withSpare / 2;
  EXPECT_EQ(failureOf([] { CountedSlot({}).run(10); }), "out of memory");
  CountingQueue::freeBytes = SIZE_MAX;
}

TEST(DeviceBatch, ALargeEventSharesItsLaunchWithFewSmallOnes) {
  const Config config = loadConfig();
  JobBuilder builder(config.detector, config.settings);
  const TpctrackJob empty = builder.build({0.5F, {}});
  const auto takenOf100 = [&](std::size_t place, int clusters) {
    EventConstants constants = *empty.constants;
    constants.sliceStart[kSliceCapacity] = clusters;
    std::vector<TpctrackJob> jobs(100, empty);
    jobs[place].constants = &constants;
    return Batch(builder.geometry()).take(jobs, SIZE_MAX);
  };
  EXPECT_EQ(takenOf100(50, 30'000), 100);
  EXPECT_EQ(takenOf100(50, 500'000), 50);
  EXPECT_EQ(takenOf100(0, 500'000), 8);
}

TEST(DeviceSlot, DebugModeNamesWhicheverKernelFailsAndTheSlotStaysFailed) {
  for (const char* kernel : {"blockFillGrids", "eachMergeRuns", "eachPackOutputs"}) {
    CountingQueue::failingKernel = kernel;
    CountedSlot counted({.debug = true});
    EXPECT_EQ(failureOf([&] { counted.run(2); }), std::string("in ") + kernel + ": a bad address");
    EXPECT_SAYS(failureOf([&] { counted.run(2); }), "has failed before");
  }
  CountingQueue::failingKernel.clear();
}

TEST(SelfCheck, ItsEventGivesTracksInEveryDetector) {
  for (const std::string name : {"alice-run2", "alice-run3", "generic-12"}) {
    const Config config = configWith("[detector]\nfile = '" + name + "'");
    const CheckEvent event(config.detector);
    Tracker tracker(config.detector, config.settings);
    const EventOutput output = tracker.track(event.input());
    EXPECT_GE(output.tracks.size(), 18) << name;
    EXPECT_GT(output.segments.size(), output.tracks.size()) << name;
  }
}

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

}  // namespace
}  // namespace tpctrack::testing
