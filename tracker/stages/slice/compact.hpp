// Moves a finished slice's hits out of its chunk's grid, while they are in the cache, into the order in which the
// merger reads them:
//
//   | loose hits, as in the grid | a segment's own hits | the next segment's | ...
//
// A loose hit is free or shared. Stubs are sought among those, by coarser cells.
#pragma once

#include "tracker/records/segment.hpp"
#include "tracker/stages/slice/grid_search.hpp"

namespace tpctrack::kernels {

struct CompactHits {
  HitGrid grid;
  In<HitSource> gridSources;
  In<SliceCounts> sliceCounts;
  /// Their holes are closed, and their entries become indices of the new order.
  InOut<SegmentData> segments;
  InOut<int> segmentEntries;
  Out<Hit> hits;
  Out<HitSource> sources;
  /// Each loose cell's first hit.
  Out<int> looseStart;
  /// Scratch: the grid's loose hits, and for each of its hits the new index of the first loose one from there on.
  Out<int> looseHits;
  Out<int> nextLoose;

  enum : int { kPhases = 4 };
  struct Shared {
    int looseCount[kMaxBlockThreads];
    int nextIndex;
  };
  /// A thread's loose cells, and their hits.
  struct Private {
    int firstCell;
    int endCell;
    int firstHit;
    int endHit;
  };

  [[nodiscard]] TPC_DEVICE int blocks() const { return grid.chunk->slices(); }

  /// Each phase reads what other threads wrote in the one before.
  template <class Real = float>
  TPC_INLINE void phase(int number, BlockThread t, Shared& shared, Private& own) const {
    const int slice = grid.chunk->firstSlice + t.block;
    if (number == 0) return countLoose(slice, t, shared, own);
    if (number == 1) return moveLoose<Real>(slice, t, shared, own);
    if (number == 3) return blankRest(slice, t, shared);
    SegmentData* ofSlice = &segments[grid.chunk->firstSegmentOf(slice)];
    for (int i = t.thread, count = sliceCounts[slice].segments; i < count; i += t.threads) {
      prefetchLine(&ofSlice[min(i + 4, count - 1)].firstEntry);
      moveOwn(ofSlice[i], shared);
    }
  }

 private:
  /// The hits of an overfull cell are not moved.
  TPC_INLINE void blankRest(int slice, BlockThread t, const Shared& shared) const {
    for (int i = shared.nextIndex + t.thread; i < grid.chunk->sliceStart[slice + 1]; i += t.threads) hits[i] = {};
  }

  TPC_INLINE void countLoose(int slice, BlockThread t, Shared& shared, Private& own) const {
    if (slice == 0 && t.thread == 0) hits[kNone] = {};
    const int first = grid.grids[slice].firstCell;
    const int end = first + grid.grids[slice].cells(*grid.geometry);
    const int each = ((end - first) / (kCellsPerLooseCell * t.threads) + 1) * kCellsPerLooseCell;
    own.firstCell = min(first + t.thread * each, end);
    own.endCell = min(own.firstCell + each, end);
    own.firstHit = grid.cellStarts()[own.firstCell];
    own.endHit = grid.cellStarts()[own.endCell];
    // GCC cannot see that the next phase sets it.
    if (t.thread == 0) shared.nextIndex = 0;
    // No thread needs the last one's count.
    if (t.isLast()) return;
    int loose = 0;
    for (int hit = own.firstHit; hit < own.endHit; ++hit) loose += grid.packedHits[hit].isLoose() ? 1 : 0;
    shared.looseCount[t.thread] = loose;
  }

  template <class Real>
  TPC_INLINE void moveLoose(int slice, BlockThread t, Shared& shared, const Private& own) const {
    const Hit* from = grid.hits.data();
    const HitSource* fromSources = gridSources.data();
    Hit* to = hits.data();
    HitSource* toSources = sources.data();
    int* next = nextLoose.data();
    int index = grid.chunk->sliceStart[slice];
    for (int thread = 0; thread < t.thread; ++thread) index += shared.looseCount[thread];

    using L = Lanes<Real>;
    const StoredPackedHit* packed = grid.packedHits.data();
    int* list = &looseHits[own.firstHit];
    const int end = own.endHit;
    int loose = 0;
    for (int first = own.firstHit; first < end; first += L::kWidth) {
      const Mask<Real> listed = L::iota() + first < end && loadPackedHits<Real>(packed + first).isLoose();
      const Int<Real> one = bitWhere<Real>(listed, 1);
      store(next + first, runningSum(one) - one + (index + loose));
      storeWhere(listed, list + loose, L::iota() + first);
      loose += countLanes(listed);
    }
    if (grid.chunk->outgrowsCache()) prefetch(fromSources + own.firstHit, end - own.firstHit);
    for (int i = 0; i < loose; ++i, ++index) {
      to[index] = from[list[i]];
      to[index].tag = to[index].tag.withHolders(packed[list[i]].isShared() ? 2 : 0);
      toSources[index] = fromSources[list[i]];
    }

    const int* cellStarts = grid.cellStarts();
    int* start = &looseStart[own.firstCell >> kLooseCellBits];
    int cell = own.firstCell;
    for (; cell < own.endCell && cellStarts[cell] < end; cell += kCellsPerLooseCell) *start++ = next[cellStarts[cell]];
    for (; cell < own.endCell; cell += kCellsPerLooseCell) *start++ = index;
    if (t.isLast()) looseStart[(own.endCell + kCellsPerLooseCell - 1) >> kLooseCellBits] = shared.nextIndex = index;
  }

  TPC_INLINE void moveOwn(SegmentData& segment, Shared& shared) const {
    constexpr int kAhead = 128;
    const Hit* from = grid.hits.data();
    const HitSource* fromSources = gridSources.data();
    Hit* to = hits.data();
    HitSource* toSources = sources.data();
    const StoredPackedHit* packed = grid.packedHits.data();
    int* entries = &segmentEntries[segment.firstEntry];
    int* kept = entries;
    long index = 0;
    for (const int *entry = entries, *end = entries + segment.hitCount; entry < end; ++entry) {
      const long hit = *entry;
      if (hit == kNone) continue;
      if (packed[hit].isLoose()) {
        *kept++ = nextLoose.data()[hit];
        continue;
      }
      index = *kept++ = chunkAdd(shared.nextIndex, 1);
      to[index] = from[hit];
      toSources[index] = fromSources[hit];
    }
    segment.hitCount = static_cast<int>(kept - entries);
    if (!grid.chunk->outgrowsCache()) return;
    prefetch(to + index + kAhead, segment.hitCount);
    prefetch(toSources + index + kAhead, segment.hitCount);
  }
};

}  // namespace tpctrack::kernels
