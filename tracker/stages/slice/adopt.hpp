// Stands in for seeding, following and selection when the segments come with the event.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/hit.hpp"
#include "tracker/records/packed_hit.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

struct AdoptSegments {
  In<SliceChunk> chunk;
  /// For each slice.
  In<int> givenCount;
  /// Each slice has its own part of these two. An entry is an index among its slice's clusters.
  In<SegmentData> givenSegments;
  In<int> givenEntries;
  In<unsigned> idOfCluster;
  In<int> cellOfCluster;
  In<int> cellStart;
  In<HitSource> sources;
  Out<SegmentData> segments;
  OutList<int> segmentEntries;
  InOut<SliceCounts> sliceCounts;
  InOut<StoredPackedHit> packedHits;
  InOut<int> exceeded;

  enum : int { kPhases = 1 };
  using Shared = NoState;
  using Private = NoState;

  [[nodiscard]] TPC_DEVICE int blocks() const { return chunk->slices(); }

  TPC_INLINE void phase(int /*number*/, BlockThread t, Shared& /*shared*/, Private& /*own*/) const {
    const int slice = chunk->firstSlice + t.block;
    if (t.thread == 0) sliceCounts[slice].segments = givenCount[slice];
    for (int i = t.thread; i < givenCount[slice]; i += t.threads) {
      SegmentData segment = givenSegments[chunk->firstSegmentOf(slice) + i];
      const int* given = &givenEntries[segment.firstEntry];
      segment.firstEntry = chunkAdd(*segmentEntries.count, segment.hitCount);
      chunkAdd(sliceCounts[slice].entries, segment.hitCount);
      segments[chunk->firstOwnSegmentOf(slice) + i] = segment;
      for (int k = 0; k < segment.hitCount; ++k) {
        const int hit = hitOfCluster(chunk->firstHitOf(slice) + given[k]);
        segmentEntries[segment.firstEntry + k] = hit;
        packedHits[hit].hold();
      }
    }
  }

 private:
  /// No slice output holds a cluster of an overfull cell, so one fails the event. Until then a blank hit stands for it.
  [[nodiscard]] TPC_INLINE int hitOfCluster(int cluster) const {
    const int cell = cellOfCluster[cluster] - chunk->firstCell;
    int hit = cellStart[cell];
    if (cellStart[cell + 1] - hit > kMaxCellHits) {
      eventOr(*exceeded, kBadCluster);
      return hit;
    }
    while (sources[hit].id != idOfCluster[cluster]) ++hit;
    return hit;
  }
};

}  // namespace tpctrack::kernels
