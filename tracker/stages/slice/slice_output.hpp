// Publishes the segments and stubs, slice by slice.
#pragma once

#include "tracker/stages/slice/segments.hpp"

namespace tpctrack::kernels {

struct OrderSliceOutput {
  /// The stubs follow its end.
  InList<SegmentData> segments;
  In<int> stubCount;
  InOut<int> failedFits;

  [[nodiscard]] TPC_DEVICE int count() const { return segments.size() + *stubCount; }

  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    prefetchLine(&segments[item + 2 * kSegmentsAhead].hitCount);
    const SegmentData& segment = segments[item];
    if (segment.hitCount == 0) return lastKey();
    if (segment.isSound != 0 && (segment.parent == kNone || segments[segment.parent].isSound != 0)) {
      return static_cast<Key>(segment.slice);
    }
    eventAdd(*failedFits, 1);
    return lastKey();
  }
};

struct PublishSegments {
  InList<int> order;
  In<int> rankOfSegment;
  /// By rank.
  In<int> firstCluster;
  In<SegmentData> segments;
  In<TrackParameters> parameters;
  In<int> entries;
  In<HitSource> sources;
  In<EventLayout> layout;
  Out<Segment> published;
  Out<unsigned> clusterIds;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }

  template <class Real>
  TPC_DEVICE void run(int rank) const {
    if (layout->outgrowsCache()) prefetchLater(rank);
    const SegmentData& segment = segments[order[rank]];
    const int first = firstCluster[rank];
    const int* hits = &entries[segment.firstEntry];
    const HitSource* source = sources.data();
    unsigned* ids = &clusterIds[first];
    dealOut(segment.hitCount, [&](int i) { ids[i] = source[hits[i]].id; });
    if (!leadsCrew()) return;
    published[rank] = {static_cast<unsigned>(segment.slice),
                       segment.parent == kNone ? kNone : rankOfSegment[segment.parent],
                       static_cast<unsigned>(first),
                       static_cast<unsigned>(segment.hitCount),
                       isFinite(segment.chi2) ? segment.chi2 : kLargestFinite,
                       parameters[order[rank]],
                       0};
  }

 private:
  TPC_INLINE void prefetchLater(int rank) const {
    prefetchLine(&segments[order.ahead(rank, 6)].hitCount);
    prefetch(&parameters[order.ahead(rank, 6)]);
    const SegmentData& later = segments[order.ahead(rank, 4)];
    prefetch(&entries[later.firstEntry], later.hitCount);
    const SegmentData& next = segments[order.ahead(rank, 2)];
    prefetch(&sources[entries[next.firstEntry + next.hitCount / 2]] - next.hitCount / 2, next.hitCount);
  }
};

}  // namespace tpctrack::kernels
