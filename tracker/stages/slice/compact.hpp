// Moves a finished slice out of its chunk's arrays, while it is in the cache. Its segments join the event's list, and
// its hits take the order in which the merger reads them:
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
  InOut<SegmentData> chunkSegments;
  In<int> chunkEntries;
  /// Their holes are closed, and their entries are indices of the new order.
  OutList<SegmentData> segments;
  OutList<int> segmentEntries;
  Out<Hit> hits;
  Out<HitSource> sources;
  /// Each loose cell's first hit.
  Out<int> looseStart;
  /// Scratch: the grid's hits in the new order.
  Out<int> order;
  /// Scratch: for each hit of the grid, twice the new index of the first loose one from there on, plus 1 if it is that.
  Out<int> nextLoose;

  enum : int { kPhases = 4 };
  struct Shared {
    int looseCount[kMaxBlockThreads];
    int firstSegment;
    int nextEntry;
    int endOfLoose;
    int nextIndex;
  };
  /// A crew's loose cells, and their hits.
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
    SegmentData* ofSlice = &chunkSegments[grid.chunk->firstOwnSegmentOf(slice)];
    const int count = sliceCounts[slice].segments;
    switch (number) {
      case 0:
        if (t.thread == 0) reserve(slice, shared);
        return countLoose(slice, t, shared, own);
      case 1:
        return orderLoose<Real>(slice, t, shared, own);
      case 2:
        for (int i = t.crew(); i < count; i += t.crews()) orderOwn<Real>(ofSlice[i], shared);
        return;
      default:
        for (int i = t.thread; i < count; i += t.threads) segments[shared.firstSegment + i] = ofSlice[i];
        return moveHits<Real>(slice, t, shared);
    }
  }

 private:
  /// By the hits' new indices.
  [[nodiscard]] TPC_INLINE int* orderOfEvent() const {
    return order.data() - grid.chunk->sliceStart[grid.chunk->firstSlice];
  }

  TPC_INLINE void reserve(int slice, Shared& shared) const {
    if (slice == 0) hits[kNone] = {};
    const SliceCounts& counts = sliceCounts[slice];
    shared.firstSegment = eventAdd(*segments.count, counts.segments);
    shared.nextEntry = eventAdd(*segmentEntries.count, counts.entries + kMaxLanes);
    // GCC cannot see that the next phase sets them.
    shared.endOfLoose = shared.nextIndex = 0;
  }

  TPC_INLINE void countLoose(int slice, BlockThread t, Shared& shared, Private& own) const {
    const int first = grid.grids[slice].firstCell;
    const int end = first + grid.grids[slice].cells(*grid.geometry);
    const int each = ((end - first) / (kCellsPerLooseCell * t.crews()) + 1) * kCellsPerLooseCell;
    own.firstCell = min(first + t.crew() * each, end);
    own.endCell = min(own.firstCell + each, end);
    own.firstHit = grid.cellStarts()[own.firstCell];
    own.endHit = grid.cellStarts()[own.endCell];
    // No crew needs the last one's count.
    if (t.isInLastCrew()) return;
    int loose = 0;
    dealOut(own.endHit - own.firstHit, [&](int i) { loose += grid.packedHits[own.firstHit + i].isLoose() ? 1 : 0; });
    loose = Crew::sum(loose);
    if (leadsCrew()) shared.looseCount[t.crew()] = loose;
  }

  template <class Real>
  TPC_INLINE void orderLoose(int slice, BlockThread t, Shared& shared, const Private& own) const {
    using L = Lanes<Real>;
    const StoredPackedHit* packed = grid.packedHits.data();
    int* next = nextLoose.data();
    int* list = orderOfEvent();
    const int end = own.endHit;
    int index = grid.chunk->sliceStart[slice] + sumBeforeCrew(shared.looseCount, t);
    for (int start = own.firstHit; start < end; start += L::kWidth * Crew::kThreads) {
      const int first = min(start + Crew::thread(), end);
      const Mask<Real> isLoose = L::iota() + first < end && loadPackedHits<Real>(packed + first).isLoose();
      storeFirst(end - first, next + first, countWhere<Real>(isLoose, (countEachBefore<Real>(isLoose) + index) << 1));
      index += storeForCrew<Real>(isLoose, list + index, L::iota() + first);
    }
    // A cell's first hit may have been another thread's.
    Crew::meet();

    const int* cellStarts = grid.cellStarts() + own.firstCell;
    int* starts = &looseStart[own.firstCell >> kLooseCellBits];
    const int cells = (own.endCell - own.firstCell + kCellsPerLooseCell - 1) >> kLooseCellBits;
    dealOut(cells, [=](int i) {
      const int hit = cellStarts[i << kLooseCellBits];
      starts[i] = hit < end ? next[hit] >> 1 : index;
    });
    if (t.isInLastCrew() && leadsCrew()) {
      looseStart[(own.endCell + kCellsPerLooseCell - 1) >> kLooseCellBits] = index;
      shared.endOfLoose = shared.nextIndex = index;
    }
  }

  template <class Real>
  TPC_INLINE void orderOwn(SegmentData& segment, Shared& shared) const {
    using L = Lanes<Real>;
    const int* from = &chunkEntries[segment.firstEntry];
    const int count = segment.hitCount;
    const int firstEntry = onceForCrew([&] { return chunkAdd(shared.nextEntry, count); });
    int* to = &segmentEntries[firstEntry];
    int* list = orderOfEvent();
    int kept = 0;
    for (int start = 0; start < count; start += L::kWidth * Crew::kThreads) {
      const int first = start + Crew::thread();
      const Int<Real> hit = L::load(from + min(first, count - 1));
      const Mask<Real> exists = L::iota() + first < count && hit != kNone;
      const Int<Real> next = gather(nextLoose.data(), select(exists, hit, Int<Real>(from[0])));
      const Mask<Real> isOwn = exists && (next & 1) == 0;
      const int ownHits = countInCrew<Real>(isOwn);
      const int index = onceForCrew([&] { return chunkAdd(shared.nextIndex, ownHits); });
      storeForCrew<Real>(isOwn, list + index, hit);
      kept += storeForCrew<Real>(exists, to + kept, select(isOwn, countEachBefore<Real>(isOwn) + index, next >> 1));
    }
    // The other threads have read what it changes.
    Crew::meet();
    if (!leadsCrew()) return;
    segment.firstEntry = firstEntry;
    segment.hitCount = kept;
  }

  template <class Real>
  TPC_INLINE void moveHits(int slice, BlockThread t, const Shared& shared) const {
    const Hit* from = grid.hits.data();
    const HitSource* fromSources = gridSources.data();
    const StoredPackedHit* packed = grid.packedHits.data();
    Hit* to = hits.data();
    HitSource* toSources = sources.data();
    const int* list = orderOfEvent();
    const int first = grid.chunk->sliceStart[slice];
    const int endOfOwn = shared.nextIndex;
    const auto move = [=](int i) {
      const int hit = list[i];
      to[i] = from[hit];
      toSources[i] = fromSources[hit];
    };
    // Prefetching all at once would only wait, so each few hits fetch the lines of some later ones.
    constexpr int kAhead = 256;
    constexpr int kTogether = 8;
    int next = first + t.thread;
    for (; Lanes<Real>::kWidth > 1 && next + kTogether <= endOfOwn; next += kTogether) {
      prefetchLine(to + next + kAhead);
      prefetchLine(to + next + kAhead + kTogether / 2);
      prefetchLine(toSources + next + kAhead);
      TPC_UNROLL
      for (int i = 0; i < kTogether; ++i) move(next + i);
    }
    TPC_UNROLL_BY_FOUR
    for (; next < endOfOwn; next += t.threads) move(next);
    for (int i = first + t.thread, end = shared.endOfLoose; i < end; i += t.threads) {
      to[i].tag = to[i].tag.withHolders(packed[list[i]].isShared() ? 2 : 0);
    }
    // Held hits that are on no segment are not moved: an overfull cell's, and those that an earlier window took.
    for (int i = endOfOwn + t.thread; i < grid.chunk->sliceStart[slice + 1]; i += t.threads) to[i] = {};
  }
};

}  // namespace tpctrack::kernels
