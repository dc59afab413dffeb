// Brings the slices' segments into one list, in an order that depends on nothing but the event, and refits those that
// the selector cut short, whose ends the follower's fit does not describe.
#pragma once

#include "gpu/math/plane_parameters.hpp"
#include "gpu/merger/list_fit.hpp"

namespace tpctrack::kernels {

struct CountSegments : Once {
  static TPC_DEVICE void run(Workspace& w, int /*item*/) {
    Counts& counts = *w.counts;
    for (SliceCounts& slice : counts.slice) {
      slice.segmentsBefore = counts.segments;
      counts.segments += slice.segments;
    }
  }
};

struct OverSegments {
  static TPC_DEVICE int bound(const Workspace& w) { return w.capacity.segments; }
  static TPC_DEVICE int count(const Workspace& w) { return w.counts->segments; }
};

struct OrderSegments : OverSegments {
  static TPC_DEVICE const SegmentData& found(const Workspace& w, int item) {
    int slice = 0;
    for (int step = kSliceCapacity / 2; step > 0; step /= 2) {
      slice += w.counts->slice[slice + step].segmentsBefore <= item ? step : 0;
    }
    return w.sliceSegments[w.firstSegmentOf(slice) + item - w.counts->slice[slice].segmentsBefore];
  }
  static TPC_DEVICE Key key(const Workspace& w, int item) {
    const SegmentData& segment = found(w, item);
    warmLine(&(&segment + kSegmentsAhead)->name);
    return static_cast<Key>(segment.slice) << 24U | static_cast<Key>(segment.name);
  }
  static TPC_DEVICE void run(Workspace& w, int rank) {
    warm(&found(w, w.order[min(rank + kSegmentsAhead, count(w) - 1)]));
    warm(&w.segments[rank + kSegmentsAhead]);
    w.segments[rank] = found(w, w.order[rank]);
    for (int end = 2 * rank; end < 2 * rank + 2; ++end) w.partner[end] = kNone;
  }
};

/// Lanes that work side by side should have lists of like length, in hits that lie close in memory. The longest come
/// first, so that a last, half-empty vector is a short one.
TPC_INLINE Key fitOrderKey(int firstHit, int hitCount) {
  // Lists this long are few, and are put together wherever they lie.
  constexpr int kLong = 170;
  if (hitCount > kLong) return static_cast<Key>(255 - min(hitCount / 8, 255));
  return static_cast<Key>(((firstHit & kHitBits) >> 18) + 1) << 8U | static_cast<Key>(kLong - hitCount);
}

struct OrderRefits : OverSegments {
  static TPC_DEVICE Key key(const Workspace& w, int item) {
    warmLine(&w.segments[item + 2 * kSegmentsAhead].needsRefit);
    const SegmentData& segment = w.segments[item];
    return segment.needsRefit != 0 ? fitOrderKey(w.segmentEntries[segment.firstEntry], segment.hitCount) : lastKey();
  }
};

/// How many lanes have an item of the latest sort, from `first` on, that is to be worked on.
template <class Real>
TPC_INLINE int sortedLanes(const Workspace& w, int first, int count) {
  int lanes = 0;
  while (lanes < Lanes<Real>::kWidth && first + lanes < count && w.sortedKeys[first + lanes] != lastKey()) ++lanes;
  return lanes;
}

struct RefitSegments : OverSegments {
  template <class Real>
  static TPC_DEVICE void run(Workspace& w, int first) {
    const int lanes = sortedLanes<Real>(w, first, count(w));
    if (lanes == 0) return;
    FitPass<Real> pass(w, w.segmentEntries.data());
    for (int lane = 0; lane < lanes; ++lane) {
      const SegmentData& segment = w.segments[w.order[first + lane]];
      const TrackState<float>& inward = segment.end[kInnerEnd];
      pass.setList(lane, segment.firstEntry, segment.hitCount, -inward.tanLambda, -inward.qOverPt);
    }
    ListFit<Real> fit(w, pass);
    pass.laneUse.addTo(w.counts->laneUse[static_cast<int>(Stage::kSegments)]);
    reverse(fit.first);
    for (int lane = 0; lane < lanes; ++lane) {
      SegmentData& segment = w.segments[w.order[first + lane]];
      segment.end[kInnerEnd] = stateOfLane<kCoupled>(fit.first, lane);
      segment.end[kOuterEnd] = stateOfLane<kCoupled>(fit.last, lane);
      segment.chi2 = laneOf(fit.chi2, lane);
    }
  }
};

TPC_INLINE TrackParameters publishedParameters(const Workspace& w, TrackState<float> state, int slice) {
  if (w.bend == 0) state.qOverPt = 0;
  return planeParameters(state, w.geometry->frame[sectorOf(*w.geometry, slice)].angle, w.bend);
}

/// Runs before the merger changes the segments' ends, so that a slice's output is its own.
struct DescribeSegments : OverSegments {
  static TPC_DEVICE void run(Workspace& w, int item) {
    warm(&w.segments[item + kSegmentsAhead]);
    warm(&w.segmentParameters[item + kSegmentsAhead]);
    TrackState<float> outward = w.segments[item].end[kInnerEnd];
    reverse(outward);
    w.segmentParameters[item] = publishedParameters(w, outward, w.segments[item].slice);
  }
};

}  // namespace tpctrack::kernels
