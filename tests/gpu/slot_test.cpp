// The host side of a device, without one: its sort, its choice, its slots and its self-check.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "gpu/device/choice.hpp"
#include "gpu/device/slot.hpp"
#include "gpu/device/sort_scan.hpp"
#include "tests/tracker/support.hpp"
#include "tracker/api/backend_runner.hpp"
#include "tracker/api/self_check.hpp"
#include "tracker/stages/ordering.hpp"

namespace tpctrack::testing {
namespace {

using namespace kernels;

TEST(DeviceSort, IsStableAtEveryNumberOfLevels) {
  std::mt19937_64 random(1);
  for (const int wanted : {0, 1, 2, 63, 64, 65, 1023, 1024, 1025, 5000, 16385}) {
    std::vector<Key> keys(wanted);
    for (Key& key : keys) key = random() % 50 << random() % 58;
    for (int i = 0; i <= wanted / 3; ++i)
      keys.insert(keys.begin() + static_cast<long>(random() % (keys.size() + 1)), lastKey());
    const auto count = static_cast<int>(keys.size());
    std::vector<int> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](int item) { return keys[item]; });

    std::vector<KeyedItem> even(count);
    std::vector<KeyedItem> odd(count);
    std::vector<Key> sorted(wanted);
    std::vector<int> order(count);
    int kept = 0;
    int dropped = 0;
    int itemCount = 0;
    const WriteKeys<ByGivenKeys> write{{Out<KeyedItem>(even.data()), InOut<int>(&kept)},
                                       Out<int>(order.data()),
                                       InOut<int>(&dropped),
                                       Out<int>(&itemCount),
                                       {{In<Key>(keys.data()), In<int>(&count)}}};
    for (int item = write.count() - 1; item >= 0; --item) write.run(item);
    // A plan has the levels of the largest count that could be.
    for (int level = 0; level < 5; ++level) {
      const MergeRuns merge{{InOut<KeyedItem>(even.data()), In<int>(&kept)},
                            Out<KeyedItem>(odd.data()),
                            Out<Key>(sorted.data()),
                            Out<int>(order.data()),
                            level};
      for (int item = merge.count() - 1; item >= 0; --item) merge.run(item);
    }
    ASSERT_EQ(kept, wanted);
    EXPECT_EQ(itemCount, count);
    std::sort(order.begin() + kept, order.end());
    EXPECT_EQ(order, expected) << wanted;
    std::ranges::sort(keys);
    keys.resize(wanted);
    EXPECT_EQ(sorted, keys) << wanted;
  }
}

TEST(DeviceScan, SumsAcrossItsTiles) {
  std::mt19937 random(2);
  for (const int count : {0, 1, 255, 256, 257, 512, 3000}) {
    std::vector<int> sums(count + 1);
    std::generate_n(sums.begin(), count, [&] { return static_cast<int>(random() % 100); });
    std::vector<int> expected(sums.size());
    std::exclusive_scan(sums.begin(), sums.end(), expected.begin(), 0);
    std::vector<int> tileSums(sums.size());
    const SumTiles sum{In<int>(sums.data()), In<int>(&count), Out<int>(tileSums.data())};
    for (int tile = sum.count() - 1; tile >= 0; --tile) sum.run<float>(tile);
    const ScanTiles scan{InOut<int>(sums.data()), In<int>(&count), In<int>(tileSums.data())};
    for (int tile = scan.count() - 1; tile >= 0; --tile) scan.run<float>(tile);
    EXPECT_EQ(sums, expected) << count;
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
  struct alignas(64) CacheLine {
    char bytes[64];
  };
  std::array<std::vector<CacheLine>, 2> pinned;
  bool failed = false;

  void resizeArena(std::size_t bytes) override {
    ++calls["allocations"];
    if (bytes > freeBytes) throw std::runtime_error("out of memory");
    calls["arena"] = bytes;
  }
  std::byte* resizePinned(PinnedUse use, std::size_t bytes) override {
    ++calls["allocations"];
    auto& memory = pinned.at(static_cast<int>(use));
    memory.assign(bytes / sizeof(CacheLine) + 1, {});
    return reinterpret_cast<std::byte*>(memory.data());
  }
  void send(const std::byte*, std::size_t, std::size_t) override { ++calls["sends"]; }
  void fetch(std::size_t, std::byte* to, std::size_t bytes) override { std::memset(to, 0, bytes); }
  void launch(const kernels::Launch& launch) override {
    failed |= kernelEntries()[launch.kernel].name == failingKernel;
  }
  void timestamp(int) override {}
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
  const auto takenOf100 = [&](std::size_t position, int clusters) {
    EventConstants constants = *empty.constants;
    constants.layout.sliceStart[kSliceCapacity] = clusters;
    std::vector<TpctrackJob> jobs(100, empty);
    jobs[position].constants = &constants;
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

}  // namespace
}  // namespace tpctrack::testing
