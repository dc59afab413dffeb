// Runs kernels on the CPU: a chunk's on the thread that owns the chunk, and the whole event's on the team.
// Shape gives the lane types Real and NarrowReal, the threads of a block, and the order in which items are taken.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "tracker/backends/cpu/key_sorter.hpp"
#include "tracker/backends/cpu/stage_clock.hpp"
#include "tracker/backends/cpu/thread_team.hpp"
#include "tracker/backends/module.hpp"
#include "tracker/lanes/batch.hpp"

namespace tpctrack::kernels {

/// What a step of a program runs with.
struct StepContext {
  Addresses addresses;
  const TpctrackJob& job;
  TpctrackResult& result;
  StageClock& clock;
  ThreadTeam& team;
  KeySorter& sorter;
};

/// Runs a phase for all of a block's threads before the next, and keeps each thread's state in between.
template <int Threads, class Real, class Kernel>
[[gnu::noinline]] void runBlock(const Kernel& kernel, int block) {
  typename Kernel::Shared shared;
  typename Kernel::Private own[Threads] = {};
  TPC_UNROLL
  for (int phase = 0; phase < Kernel::kPhases; ++phase) {
    for (int thread = Threads - 1; thread >= 0; --thread) {
      const BlockThread t{block, thread, Threads};
      if constexpr (requires { kernel.template phase<Real>(phase, t, shared, own[thread]); }) {
        kernel.template phase<Real>(phase, t, shared, own[thread]);
      } else {
        kernel.phase(phase, t, shared, own[thread]);
      }
    }
  }
}

template <class Real, class Kernel>
[[gnu::noinline]] void runVector(const Kernel& kernel, int vector) {
  kernel.template run<Real>(vector * Lanes<Real>::kWidth);
}

inline int partsOf(int items, int perPart) { return (items + perPart - 1) / perPart; }

/// Items differ in length, so too few to fill a wide vector once would leave it mostly idle.
template <class Shape, class Work>
void withLanesFor(int items, const Work& work) {
  if (items < Lanes<typename Shape::Real>::kWidth) return work.template operator()<typename Shape::NarrowReal>();
  work.template operator()<typename Shape::Real>();
}

template <class Shape, class Kernel>
void runInBatch(const Arguments& arguments, std::span<const StepContext> events) {
  const auto kernels = [&]<std::size_t... Event>(std::index_sequence<Event...>) {
    return std::array{bindKernel<Kernel>(arguments, events[std::min(Event, events.size() - 1)].addresses)...};
  }
  (std::make_index_sequence<kMaxCpuBatchEvents>());
  const KernelBatch<Kernel> batch{kernels.data(), static_cast<int>(events.size())};
  int items = 0;
  int most = 0;
  for (const Kernel& kernel : std::span(kernels).first(events.size())) {
    items += kernel.count();
    most = std::max(most, kernel.count());
  }
  if (items == 0) return;
  withLanesFor<Shape>(items, [&]<class Real>() { Kernel::template runBatch<Real>(batch, 0, most * batch.events); });
}

template <class Shape>
struct ChunkExecutor {
  using LaneShape = Shape;

  template <class Kernel>
  static void each(const Kernel& kernel, StepContext& /*context*/) {
    for (int i = 0, count = kernel.count(); i < count; ++i) kernel.run(Shape::pick(i, count));
  }
  template <class Kernel>
  static void eachCrew(const Kernel& kernel, StepContext& /*context*/) {
    for (int i = 0, count = kernel.count(); i < count; ++i) {
      kernel.template run<typename Shape::Real>(Shape::pick(i, count));
    }
  }
  template <class Kernel>
  static void eachLane(const Kernel& kernel, StepContext& /*context*/) {
    const int count = kernel.count();
    withLanesFor<Shape>(count, [&]<class Real>() {
      for (int i = 0, vectors = partsOf(count, Lanes<Real>::kWidth); i < vectors; ++i) {
        runVector<Real>(kernel, Shape::pick(i, vectors));
      }
    });
  }
  template <class Kernel>
  static void eachRange(const Kernel& kernel, StepContext& /*context*/) {
    const int count = kernel.count();
    if (count > 0) withLanesFor<Shape>(count, [&]<class Real>() { runRange<Real>(kernel, 0, count); });
  }
  template <class Kernel>
  static void eachBlock(const Kernel& kernel, StepContext& /*context*/) {
    for (int i = 0, blocks = kernel.blocks(); i < blocks; ++i) {
      runBlock<Shape::kBlockThreads, typename Shape::Real>(kernel, Shape::pick(i, blocks));
    }
  }
};

template <class Kernel>
struct SortBy {
  Kernel items;
  OutList<int> order;
  Out<Key> keys;
  Out<int> itemCount;
};

template <class Kernel>
struct ScanOf {
  Kernel items;
  Out<int> sums;
};

template <class Shape>
class EventExecutor {
 public:
  using LaneShape = Shape;

  template <class Kernel>
  static void each(const Kernel& kernel, StepContext& context) {
    share(context, kernel.count(), kItemsPerTask, [&](int item) { kernel.run(item); });
  }
  template <class Kernel>
  static void eachCrew(const Kernel& kernel, StepContext& context) {
    using Real = typename Shape::Real;
    if constexpr (requires { kernel.template run<Real>(0, 0); }) {
      eachRange(kernel, context);
    } else {
      share(context, kernel.count(), kItemsPerTask, [&](int item) { kernel.template run<Real>(item); });
    }
  }
  template <class Kernel>
  static void eachLane(const Kernel& kernel, StepContext& context) {
    using Real = typename Shape::Real;
    constexpr int kWidth = Lanes<Real>::kWidth;
    const int vectors = partsOf(kernel.count(), kWidth);
    // Items that are this many are hits, of which each takes little work.
    const int perTask = std::max(kItemsPerTask / kWidth, vectors / kMostTasks);
    share(context, vectors, perTask, [&](int vector) { runVector<Real>(kernel, vector); });
  }
  template <class Kernel>
  static void eachRange(const Kernel& kernel, StepContext& context) {
    const int count = kernel.count();
    if (count == 0) return;
    // A step of one lane waits for no transpositions.
    constexpr int kLoneItems = 2;
    if (count <= kLoneItems) return runRange<float>(kernel, 0, count);
    // Long enough to keep lanes full, and short enough for threads to end together and for a range to stay in the
    // cache.
    constexpr int kLongestRange = 192;
    const int threads = context.team.size();
    const int longest = threads == 1 ? kLongestRange : std::clamp(count / (8 * threads), 64, kLongestRange);
    const int length = partsOf(count, partsOf(count, longest));
    withLanesFor<Shape>(count, [&]<class Real>() {
      share(context, partsOf(count, length), 1,
            [&](int range) { runRange<Real>(kernel, range * length, std::min((range + 1) * length, count)); });
    });
  }
  template <class Kernel>
  static void sort(const SortBy<Kernel>& sort, StepContext& context) {
    const int count = *sort.itemCount = sort.items.count();
    share(context, count, kKeysPerTask, [&](int item) { sort.keys[item] = sort.items.key(item); });
    *sort.order.count = context.sorter.sort(sort.keys.data(), sort.order.data(), count);
  }
  template <class Kernel>
  static void scan(const ScanOf<Kernel>& scan, StepContext& context) {
    const int count = scan.items.count();
    int* sums = scan.sums.data();
    share(context, count, kKeysPerTask, [&](int item) { sums[item] = scan.items.amount(item); });
    sums[count] = 0;
    std::exclusive_scan(sums, sums + count + 1, sums, 0);
  }

 private:
  // A task must take far longer than handing it out, which is some 100 ns.
  static constexpr int kItemsPerTask = 128;
  static constexpr int kKeysPerTask = 512;
  static constexpr int kMostTasks = 512;

  template <class Work>
  static void share(StepContext& context, int count, int perTask, const Work& work) {
    context.team.share(partsOf(count, perTask), [&](int /*thread*/, int task) {
      for (int i = task * perTask, end = std::min(i + perTask, count); i < end; ++i) work(Shape::pick(i, count));
    });
  }
};

}  // namespace tpctrack::kernels
