// Puts the slices' segments in an order that depends on nothing but the event, and refits those that the selector cut
// short, whose ends the follower's fit does not describe.
#pragma once

#include "tracker/math/borrow.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/stages/fit/list_fit.hpp"
#include "tracker/stages/fit/place_hits.hpp"
#include "tracker/stages/fit/published_parameters.hpp"

namespace tpctrack::kernels {

/// How far ahead a pass over segments prefetches them.
enum : int { kSegmentsAhead = 8 };

struct OrderSegments {
  InList<SegmentData> found;

  [[nodiscard]] TPC_DEVICE int count() const { return found.size(); }
  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    const SegmentData& segment = found[item];
    prefetchLine(&(&segment + kSegmentsAhead)->id);
    return segment.id.keyIn(segment.slice);
  }
};

struct GatherSegments {
  InList<int> order;
  InList<SegmentData> found;
  OutList<SegmentData> segments;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }
  TPC_DEVICE void run(int rank) const {
    prefetch(&found[order.ahead(rank, kSegmentsAhead)]);
    prefetch(&segments[rank + kSegmentsAhead]);
    segments[rank] = found[order[rank]];
    if (rank == 0) *segments.count = count();
  }
};

struct OrderRefits {
  InList<SegmentData> segments;
  In<int> entries;

  [[nodiscard]] TPC_DEVICE int count() const { return segments.size(); }
  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    prefetchLine(&segments[item + 2 * kSegmentsAhead].needsRefit);
    const SegmentData& segment = segments[item];
    return segment.needsRefit != 0 ? fitOrderKey(entries[segment.firstEntry], segment.hitCount) : lastKey();
  }
};

/// Corrects their hits as following did.
struct PlaceSegmentHits {
  InList<int> order;
  In<SegmentData> segments;
  HitPlacing placing;
  In<TrackModel> model;

  [[nodiscard]] TPC_DEVICE int count() const { return HitPlacing::itemsFor(order.size()); }

  template <class Real>
  TPC_DEVICE void run(int first, int end) const {
    if (first == 0) placing.writeBlank();
    for (int rank = first; rank < min(end, order.size()); ++rank) {
      const SegmentData& segment = segments[order[rank]];
      const Real dip = segment.end[kInnerEnd].tanLambda;
      placing.place<Real>(
          segment.firstEntry, segment.hitCount, [](const HitLanes<Real>& /*hit*/) { return Real(0.0F); },
          [&](const HitLanes<Real>& hit) { return model->trueZ(hit.x, hit.z, dip); });
    }
  }
};

struct RefitSegments {
  InList<int> order;
  Fitting fitting;
  /// These two as they were measured: the merger finds an end's row by its x.
  In<int> entries;
  In<Hit> hits;
  InOut<SegmentData> pieces;
  /// Scratch.
  Out<StoredGroupFit> groupFits;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }

  template <class Real>
  static TPC_DEVICE void runBatch(KernelBatch<RefitSegments> batch, int first, int end) {
    fitLists<Real>(batch, first, end);
  }

  template <int Direction>
  [[nodiscard]] TPC_INLINE HitList listOf(int item) const {
    return hitListOf<Direction>(pieces[item]);
  }
  TPC_INLINE void keepLast(int item, const FittedEnd& end) const {
    pieces[item].end[kOuterEnd] = end.track;
    pieces[item].endX[kOuterEnd] = hits[entries[pieces[item].firstEntry + pieces[item].hitCount - 1]].x;
  }
  TPC_INLINE void keepFirst(int item, const FittedEnd& end, const FitQuality& quality) const {
    pieces[item].end[kInnerEnd] = end.track;
    pieces[item].endX[kInnerEnd] = hits[entries[pieces[item].firstEntry]].x;
    pieces[item].chi2 = quality.chi2;
  }
};

/// Gives segments the parameters that a slice's output has for them, and says whether those are sound.
template <class Real>
TPC_INLINE void describeSegment(const Geometry& geometry, const TrackModel& model, SegmentData* segments,
                                TrackParameters* parameters, Int<Real> item, TrackState<Real> innerEnd,
                                Mask<Real> mask) {
  const Int<Real> at = item * wordsOf<SegmentData>();
  reverse(innerEnd);
  const PlaneParameters<Real> plane = publishedParameters(geometry, model, innerEnd, gather(&segments->slice, at));
  scatterParameters(*parameters, item * wordsOf<TrackParameters>(), plane, mask);
  scatter(&segments->isSound, at, bitWhere<Real>(isSound(plane), 1), mask);
}

/// Brings the ends to their hits. Runs before the merger changes them, so that a slice's output is its own.
struct DescribeSegments {
  InOutList<SegmentData> segments;
  In<Geometry> geometry;
  In<EventLayout> layout;
  In<TrackModel> model;
  Out<TrackParameters> parameters;

  [[nodiscard]] TPC_DEVICE int count() const { return segments.size(); }

  template <class Real>
  TPC_DEVICE void run(int first) const {
    SegmentData* all = segments.data();
    const ItemLanes<Real> lanes(first, count());
    const Int<Real> at = lanes.item * wordsOf<SegmentData>();
    if (layout->outgrowsCache()) prefetch(all + first + Lanes<Real>::kWidth, Lanes<Real>::kWidth);
    TrackState<Real> inner = gatherState<Real>(all->end[kInnerEnd], at);
    TrackState<Real> outer = gatherState<Real>(all->end[kOuterEnd], at);
    // The follower fitted the outer end from the seed outward only.
    TrackState<Real> helped = outer;
    borrowMomentum(helped, inner, model->gas, model->kneeChi2);
    assignWhere<kCoupled>(gather(&all->needsRefit, at) == 0, outer, helped);
    moveToHit(*model, outer, gather(&all->endX[kOuterEnd], at));
    scatterState(all->end[kOuterEnd], at, outer, lanes.valid);
    moveToHit(*model, inner, gather(&all->endX[kInnerEnd], at));
    scatterState(all->end[kInnerEnd], at, inner, lanes.valid);
    describeSegment(*geometry, *model, all, parameters.data(), lanes.item, inner, lanes.valid);
  }
};

}  // namespace tpctrack::kernels
