// Keeps lanes busy with work of uneven length: a lane that is done takes the next item at once.
#pragma once

#include "tracker/lanes/batch.hpp"

namespace tpctrack::kernels {

/// Steps that lanes took, and those of them that did work.
struct LaneUse {
  int busy;
  int all;

  template <class Real>
  TPC_INLINE void countStep(Mask<Real> working) {
    busy += countLanes(working);
    all += Lanes<Real>::kWidth;
  }
  TPC_INLINE void addTo(LaneUse& total) const {
    eventAdd(total.busy, busy);
    eventAdd(total.all, all);
  }
};

/// Walker has start(lane, item), which may decline it; finish(lane, item); and step(busy), which gives the lanes that
/// have more to do.
template <class Real, class Walker>
TPC_INLINE void walkItems(Walker& walker, int first, int end, LaneUse& total) {
  constexpr int kIdle = -1;
  Int<Real> items = kIdle;
  LaneUse use{};
  for (unsigned free = (2U << (Lanes<Real>::kWidth - 1)) - 1;;) {
    for (; free != 0; free &= free - 1) {
      const int lane = lowestBit(free);
      if (laneOf(items, lane) != kIdle) walker.finish(lane, laneOf(items, lane));
      while (first < end && !walker.start(lane, first)) ++first;
      setLane(items, lane, first < end ? first++ : kIdle);
    }
    const Mask<Real> busy = items != kIdle;
    if (!any(busy)) break;
    use.countStep<Real>(busy);
    free = laneBits(busy && !walker.step(busy));
  }
  use.addTo(total);
}

}  // namespace tpctrack::kernels
