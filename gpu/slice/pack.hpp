// Moves a finished slice's hits out of the batch's scratch, while they are in the cache, into the order in which the
// merger reads them:
//
//   | loose hits, as in the grid | a segment's own hits | the next segment's | ...
//
// A loose hit is free or shared. Stubs are sought among those, by coarser cells. Entries become places in this order.
#pragma once

#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

struct PackHits : OverSlices {
  enum : int { kPhases = 3 };
  struct Shared {
    int looseHits[kMaxBlockThreads];
    int nextPlace;
  };
  /// A thread's loose cells, and their hits.
  struct Private {
    int firstCell;
    int endCell;
    int firstHit;
    int endHit;
  };

  /// Each phase reads what other threads wrote in the one before.
  static TPC_INLINE void phase(int number, Workspace& w, BlockThread t, Shared& shared, Private& own) {
    const int slice = w.firstSlice + t.block;
    if (number == 0) return countLoose(w, slice, t, shared, own);
    if (number == 1) return packLoose(w, slice, t, shared, own);
    SegmentData* segments = &w.sliceSegments[w.firstSegmentOf(slice)];
    for (int i = t.thread, count = w.counts->slice[slice].segments; i < count; i += t.threads) {
      warmLine(&segments[min(i + 4, count - 1)].firstEntry);
      packSegment(w, segments[i], shared);
    }
  }

 private:
  enum : int { kAhead = 128 };

  static TPC_INLINE int isLoose(const Hit& hit) { return hit.tag >> 16 != 1 ? 1 : 0; }
  /// For each hit, the place of the first loose one from there on. This scratch and the bids' are free by now.
  static TPC_INLINE int* loosePlaces(const Workspace& w) { return w.nodeOfHit.data(); }

  static TPC_INLINE void countLoose(Workspace& w, int slice, BlockThread t, Shared& shared, Private& own) {
    const int first = w.firstCellOf(slice);
    const int end = first + cellsOfSlice(w, slice);
    const int each = ((end - first) / (kCellsPerLooseCell * t.threads) + 1) * kCellsPerLooseCell;
    own.firstCell = min(first + t.thread * each, end);
    own.endCell = min(own.firstCell + each, end);
    own.firstHit = w.cellStarts()[own.firstCell];
    own.endHit = w.cellStarts()[own.endCell];
    // GCC cannot see that the next phase sets it.
    if (t.thread == 0) shared.nextPlace = 0;
    // No thread needs the last one's count.
    if (t.thread == t.threads - 1) return;
    int loose = 0;
    for (int hit = own.firstHit; hit < own.endHit; ++hit) loose += isLoose(w.gridHits[hit]);
    shared.looseHits[t.thread] = loose;
  }

  static TPC_INLINE void packLoose(Workspace& w, int slice, BlockThread t, Shared& shared, const Private& own) {
    const Hit* from = w.gridHits.data();
    const HitSource* fromSources = w.gridSources.data();
    Hit* to = w.hits.data();
    HitSource* toSources = w.sources.data();
    int* places = loosePlaces(w);
    int place = w.sliceStart[slice];
    for (int thread = 0; thread < t.thread; ++thread) place += shared.looseHits[thread];

    // Without a branch: every hit is listed, and the next loose one overwrites those that are not.
    unsigned* list = &w.bids[own.firstHit];
    const int end = own.endHit;
    int loose = 0;
    for (int hit = own.firstHit; hit < end; ++hit) {
      places[hit] = place + loose;
      list[loose] = static_cast<unsigned>(hit);
      loose += isLoose(from[hit]);
    }
    if (w.outgrowsCache()) warm(fromSources + own.firstHit, end - own.firstHit);
    for (int i = 0; i < loose; ++i, ++place) {
      to[place] = from[list[i]];
      toSources[place] = fromSources[list[i]];
    }

    const int* cellStarts = w.cellStarts();
    int* looseStart = &w.looseStart[own.firstCell >> kLooseCellBits];
    int cell = own.firstCell;
    for (; cell < own.endCell && cellStarts[cell] < end; cell += kCellsPerLooseCell)
      *looseStart++ = places[cellStarts[cell]];
    for (; cell < own.endCell; cell += kCellsPerLooseCell) *looseStart++ = place;
    if (t.thread < t.threads - 1) return;
    w.looseStart[(own.endCell + kCellsPerLooseCell - 1) >> kLooseCellBits] = shared.nextPlace = place;
  }

  static TPC_INLINE void packSegment(Workspace& w, SegmentData& segment, Shared& shared) {
    const Hit* from = w.gridHits.data();
    const HitSource* fromSources = w.gridSources.data();
    Hit* to = w.hits.data();
    HitSource* toSources = w.sources.data();
    int* entries = &w.segmentEntries[segment.firstEntry];
    const int count = segment.hitCount;
    int kept = 0;
    int place = 0;
    for (int i = 0; i < count; ++i) {
      const int hit = entries[i];
      if (hit == kNone) continue;
      if (isLoose(from[hit]) != 0) {
        entries[kept++] = loosePlaces(w)[hit];
        continue;
      }
      place = entries[kept++] = batchAdd(shared.nextPlace, 1);
      to[place] = from[hit];
      toSources[place] = fromSources[hit];
    }
    segment.hitCount = kept;
    if (!w.outgrowsCache()) return;
    warm(to + place + kAhead, kept);
    warm(toSources + place + kAhead, kept);
  }
};

}  // namespace tpctrack::kernels
