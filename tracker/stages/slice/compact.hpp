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
    if (number == 0) return countLoose(slice, t, shared, own);
    if (number == 1) return moveLoose<Real>(slice, t, shared, own);
    if (number == 3) return blankRest(slice, t, shared);
    SegmentData* ofSlice = &segments[grid.chunk->firstSegmentOf(slice)];
    const int count = sliceCounts[slice].segments;
    for (int i = t.crew(); i < count; i += t.crews()) {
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
    const int each = ((end - first) / (kCellsPerLooseCell * t.crews()) + 1) * kCellsPerLooseCell;
    own.firstCell = min(first + t.crew() * each, end);
    own.endCell = min(own.firstCell + each, end);
    own.firstHit = grid.cellStarts()[own.firstCell];
    own.endHit = grid.cellStarts()[own.endCell];
    // GCC cannot see that the next phase sets it.
    if (t.thread == 0) shared.nextIndex = 0;
    // No crew needs the last one's count.
    if (t.isInLastCrew()) return;
    int loose = 0;
    dealOut(own.endHit - own.firstHit, [&](int i) { loose += grid.packedHits[own.firstHit + i].isLoose() ? 1 : 0; });
    loose = Crew::sum(loose);
    if (leadsCrew()) shared.looseCount[t.crew()] = loose;
  }

  template <class Real>
  TPC_INLINE void moveLoose(int slice, BlockThread t, Shared& shared, const Private& own) const {
    const Hit* from = grid.hits.data();
    const HitSource* fromSources = gridSources.data();
    Hit* to = hits.data();
    HitSource* toSources = sources.data();
    int* next = nextLoose.data();
    const int index = grid.chunk->sliceStart[slice] + sumBeforeCrew(shared.looseCount, t);

    using L = Lanes<Real>;
    const StoredPackedHit* packed = grid.packedHits.data();
    int* list = &looseHits[own.firstHit];
    const int end = own.endHit;
    int loose = 0;
    for (int start = own.firstHit; start < end; start += L::kWidth * Crew::kThreads) {
      const int first = min(start + Crew::thread(), end);
      const Mask<Real> listed = L::iota() + first < end && loadPackedHits<Real>(packed + first).isLoose();
      const Int<Real> one = bitWhere<Real>(listed, 1);
      const int before = loose + Crew::sumBefore(countLanes(listed));
      storeFirst(end - first, next + first, runningSum(one) - one + (index + before));
      storeWhere(listed, list + before, L::iota() + first);
      loose = Crew::of(Crew::kThreads - 1, before + countLanes(listed));
    }
    Crew::meet();
    if (grid.chunk->outgrowsCache()) prefetch(fromSources + own.firstHit, end - own.firstHit);
    dealOut(loose, [&](int i) {
      const int hit = list[i];
      Hit moved = from[hit];
      moved.tag = moved.tag.withHolders(packed[hit].isShared() ? 2 : 0);
      to[index + i] = moved;
      toSources[index + i] = fromSources[hit];
    });

    const int* cellStarts = grid.cellStarts() + own.firstCell;
    int* starts = &looseStart[own.firstCell >> kLooseCellBits];
    const int cells = (own.endCell - own.firstCell + kCellsPerLooseCell - 1) >> kLooseCellBits;
    const int endIndex = index + loose;
    dealOut(cells, [&](int i) {
      const int hit = cellStarts[i << kLooseCellBits];
      starts[i] = hit < end ? next[hit] : endIndex;
    });
    if (t.isInLastCrew() && leadsCrew()) {
      looseStart[(own.endCell + kCellsPerLooseCell - 1) >> kLooseCellBits] = shared.nextIndex = endIndex;
    }
  }

  TPC_INLINE void moveOwn(SegmentData& segment, Shared& shared) const {
    constexpr int kAhead = 128;
    const Hit* from = grid.hits.data();
    const HitSource* fromSources = gridSources.data();
    Hit* to = hits.data();
    HitSource* toSources = sources.data();
    const StoredPackedHit* packed = grid.packedHits.data();
    int* entries = &segmentEntries[segment.firstEntry];
    const int* looseIndex = nextLoose.data();
    const int count = segment.hitCount;
    int kept = 0;
    long index = 0;
    for (int first = 0; first < count; first += Crew::kThreads) {
      const long hit = first + Crew::thread() < count ? entries[first + Crew::thread()] : kNone;
      const bool isOwn = hit != kNone && !packed[hit].isLoose();
      int* entry = entries + kept + Crew::countBefore(hit != kNone);
      kept += Crew::count(hit != kNone);
      // One thread's entry may be where another's was.
      Crew::meet();
      if (const int own = Crew::count(isOwn); own > 0) {
        index = onceForCrew([&] { return chunkAdd(shared.nextIndex, own); }) + Crew::countBefore(isOwn);
      }
      if (isOwn) {
        *entry = static_cast<int>(index);
        to[index] = from[hit];
        toSources[index] = fromSources[hit];
      } else if (hit != kNone) {
        *entry = looseIndex[hit];
      }
    }
    if (leadsCrew()) segment.hitCount = kept;
    if (!grid.chunk->outgrowsCache()) return;
    prefetch(to + index + kAhead, kept);
    prefetch(toSources + index + kAhead, kept);
  }
};

}  // namespace tpctrack::kernels
