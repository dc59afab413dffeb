// What a thread of a device does with a kernel. The entry points of CUDA and OpenCL only say which thread it is.
// They are made from kernel_list.inc, which list_kernels.cpp writes at build time.
#pragma once

#include "gpu/device/drills.hpp"
#include "gpu/device/launch_ends.hpp"
#include "gpu/device/sort_scan.hpp"
#include "tracker/lanes/batch.hpp"
#include "tracker/stages/binding.hpp"
#include "tracker/stages/kernels.hpp"

namespace tpctrack::kernels {

/// As the flow's calls of the same names.
enum class Kind : int { kEach, kEachLane, kEachRange, kEachBlock, kEachCrew };

/// Of every kind but kEachBlock. A block holds its registers until its longest item ends, and small blocks spread over
/// more multiprocessors.
enum : int { kGroupThreads = 64 };

struct GridThread {
  int event;
  int group;
  int groups;
  int thread;
  int threads;
};

/// A grid serves launches of many sizes: it may have rows to spare, and fewer threads than there are items.
template <Kind How, class Kernel>
TPC_INLINE void runThread(char* arena, const Arguments& arguments, GridThread t, void* sharedMemory) {
  const auto* start = reinterpret_cast<const ArenaStart*>(arena);
  const bool hasEvent = t.event < start->head.events;
  const Addresses addresses{arena, &start->firstOffset + (hasEvent ? t.event : 0) * start->head.arrays};
  const Kernel work = bindKernel<Kernel>(arguments, addresses);
  if constexpr (How == Kind::kEachBlock) {
    const bool works = hasEvent && t.group < work.blocks();
    auto* shared = static_cast<typename Kernel::Shared*>(sharedMemory);
    typename Kernel::Private own{};
    TPC_UNROLL
    for (int phase = 0; phase < Kernel::kPhases; ++phase) {
      // A phase reads what other threads wrote in the one before.
      if (phase > 0) blockBarrier();
      if (works) work.phase(phase, {t.group, t.thread, t.threads}, *shared, own);
    }
  } else if constexpr (How == Kind::kEachCrew) {
    const int count = hasEvent ? work.count() : 0;
    const int crews = t.threads / Crew::kThreads;
    for (int item = t.group * crews + t.thread / Crew::kThreads; item < count; item += t.groups * crews) {
      work.template run<float>(item);
    }
  } else {
    const int count = hasEvent ? work.count() : 0;
    for (int item = t.group * t.threads + t.thread; item < count; item += t.groups * t.threads) {
      if constexpr (How == Kind::kEach) {
        work.run(item);
      } else if constexpr (How == Kind::kEachLane) {
        work.template run<float>(item);
      } else {
        runRange<float>(work, item, item + 1);
      }
    }
  }
}

}  // namespace tpctrack::kernels
