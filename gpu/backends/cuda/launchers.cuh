// The thin device functions around the kernels. Counts are read on the device, so grids are sized by their bounds.
#pragma once

#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernels {

inline constexpr int kThreadsPerGroup = 128;

template <class Work>
__device__ void forOwnItems(int count, Work work) {
  for (int item = blockIdx.x * blockDim.x + threadIdx.x; item < count; item += gridDim.x * blockDim.x) work(item);
}

template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerGroup) runEach(Kernel kernel, Workspace* w) {
  forOwnItems(kernel.count(*w), [&](int item) { kernel.run(*w, item); });
}

template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerGroup) runEachLane(Kernel kernel, Workspace* w) {
  forOwnItems(kernel.count(*w), [&](int item) { kernel.template run<float>(*w, item); });
}

template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerGroup) runEachRange(Kernel kernel, Workspace* w) {
  forOwnItems(kernel.count(*w), [&](int item) { kernel.template run<float>(*w, item, item + 1); });
}

template <class Kernel>
__global__ void __launch_bounds__(kMaxBlockThreads) runEachBlock(Kernel kernel, Workspace* w) {
  __shared__ typename Kernel::Shared shared;
  typename Kernel::Private own{};
  const BlockThread thread{static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x), kMaxBlockThreads};
  TPC_UNROLL
  for (int phase = 0; phase < Kernel::kPhases; ++phase) {
    // A phase reads what other threads wrote in the one before.
    if (phase > 0) __syncthreads();
    kernel.phase(phase, *w, thread, shared, own);
  }
}

/// CUB wants its count on the host, so the items are padded to their bound.
template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerGroup) writeKeys(Kernel kernel, Workspace* w, Key* keys, int* items) {
  const int count = kernel.count(*w);
  forOwnItems(kernel.bound(*w), [&](int item) {
    keys[item] = item < count ? kernel.key(*w, item) : lastKey();
    items[item] = item;
  });
}

template <class Kernel>
__global__ void __launch_bounds__(kThreadsPerGroup) writeAmounts(Kernel kernel, Workspace* w, int* amounts) {
  const int count = kernel.count(*w);
  forOwnItems(kernel.bound(*w) + 1, [&](int item) { amounts[item] = item < count ? kernel.amount(*w, item) : 0; });
}

}  // namespace tpctrack::kernels
