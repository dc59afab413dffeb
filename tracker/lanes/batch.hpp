// Small events leave lanes empty, so a CPU fills them from several events at once. A walker steps all its lanes with
// the first event's kernel, and reaches another event's element of an array by adding a shift to its index: the events'
// copies of arrays of one length lie equally many elements apart.
#pragma once

#include "tracker/lanes/lanes.hpp"

namespace tpctrack::kernels {

/// One kernel, bound to each of some events that have the same field and maps. Their items take turns: the first of
/// each, and then the second, so that an order by length holds for the whole.
template <class Kernel>
struct KernelBatch {
  const Kernel* kernels;
  int events;

  [[nodiscard]] TPC_INLINE const Kernel& first() const { return kernels[0]; }
  [[nodiscard]] TPC_INLINE const Kernel& of(int turn) const { return kernels[events > 1 ? turn % events : 0]; }
  [[nodiscard]] TPC_INLINE int itemOf(int turn) const { return events > 1 ? turn / events : turn; }
  [[nodiscard]] TPC_INLINE bool has(int turn) const { return itemOf(turn) < of(turn).count(); }
};

/// Whether a kernel has runBatch in place of run. OpenCL's C++ has no concepts.
template <class Kernel, class = void>
struct TakesBatches {
  enum : bool { kValue = false };
};
template <class Kernel>
struct TakesBatches<Kernel, decltype(Kernel::template runBatch<float>({}, 0, 0))> {
  enum : bool { kValue = true };
};

/// For one event, whichever of the two the kernel has.
template <class Real, class Kernel>
TPC_INLINE void runRange(const Kernel& work, int first, int end) {
  if constexpr (TakesBatches<Kernel>::kValue) {
    Kernel::template runBatch<Real>({&work, 1}, first, end);
  } else {
    work.template run<Real>(first, end);
  }
}

template <class View>
TPC_INLINE int shiftBetween(View first, View own) {
  return static_cast<int>(own.data() - first.data());
}

}  // namespace tpctrack::kernels
