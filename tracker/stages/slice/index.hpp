// Sorts a slice's clusters into its rows' grids by counting. Within a cell they are then sorted by value, so the order
// in which they came leaves no trace. A block is a slice, and each of its threads has a run of cells.
#pragma once

#include "tracker/records/hit.hpp"
#include "tracker/records/packed_hit.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/records/tracklet.hpp"
#include "tracker/stages/clusters.hpp"
#include "tracker/stages/slice/grid.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

struct FillGrids {
  In<SliceChunk> chunk;
  In<Geometry> geometry;
  In<SliceGrid> grids;
  Clusters<In> clusters;
  In<int> cellOfCluster;
  /// Each cell's first hit.
  Out<int> cellStart;
  /// Row by row and cell by cell.
  Out<Hit> hits;
  Out<HitSource> sources;
  /// Scratch.
  Out<Key> keys;
  InOut<int> exceeded;

  enum : int { kPhases = 6 };
  struct Shared {
    int partialSum[kMaxBlockThreads];
  };
  /// A thread's cells, and their hits.
  struct Private {
    int firstCell;
    int endCell;
    int firstHit;
    int endHit;
    bool hasOverfullCell;
  };

  [[nodiscard]] TPC_DEVICE int blocks() const { return chunk->slices(); }

  /// Each phase reads what other threads wrote in the one before.
  template <class Real = float>
  TPC_INLINE void phase(int number, BlockThread t, Shared& shared, Private& own) const {
    const int slice = chunk->firstSlice + t.block;
    switch (number) {
      case 0:
        return clearCells(slice, t);
      case 1:
        return countCells(slice, t);
      case 2:
        return sumOwnCells(slice, t, shared, own);
      case 3:
        return startCells<Real>(slice, t, shared, own);
      case 4:
        return fillCells(slice, t);
      default:
        return sortCells(own);
    }
  }

 private:
  /// By the cells' numbers in the event.
  [[nodiscard]] TPC_INLINE int* starts() const { return cellStart.data() - chunk->firstCell; }
  /// A cell is counted, and then filled, in the element after its own start, which so becomes the next cell's.
  [[nodiscard]] TPC_INLINE int* counters() const { return starts() + 1; }

  TPC_INLINE void clearCells(int slice, BlockThread t) const {
    if (t.block == 0 && t.thread == 0) hits[kNone] = {};
    int* start = starts() + grids[slice].firstCell;
    for (int cell = t.thread, last = grids[slice].cells(*geometry); cell <= last; cell += t.threads) start[cell] = 0;
  }

  TPC_INLINE void countCells(int slice, BlockThread t) const {
    const int* cell = cellOfCluster.data();
    int* counter = counters();
    for (int i = chunk->firstHitOf(slice) + t.thread, end = chunk->firstHitOf(slice + 1); i < end; i += t.threads) {
      chunkAdd(counter[cell[i]], 1);
    }
  }

  TPC_INLINE void sumOwnCells(int slice, BlockThread t, Shared& shared, Private& own) const {
    const int cells = grids[slice].cells(*geometry);
    const int each = (cells + t.threads - 1) / t.threads;
    own.firstCell = grids[slice].firstCell + min(t.thread * each, cells);
    own.endCell = grids[slice].firstCell + min((t.thread + 1) * each, cells);
    // No thread needs the last one's sum.
    if (t.isLast()) return;
    int sum = 0;
    for (int cell = own.firstCell; cell < own.endCell; ++cell) sum += counters()[cell];
    shared.partialSum[t.thread] = sum;
  }

  template <class Real>
  TPC_INLINE void startCells(int slice, BlockThread t, const Shared& shared, Private& own) const {
    int* counter = counters();
    int start = chunk->firstHitOf(slice);
    if (t.thread == 0) starts()[own.firstCell] = start;
    for (int thread = 0; thread < t.thread; ++thread) start += shared.partialSum[thread];
    const int firstHit = start;
    using L = Lanes<Real>;
    Int<Real> fullest = 0;
    for (int cell = own.firstCell, end = own.endCell; cell < end; cell += L::kWidth) {
      const Mask<Real> valid = L::iota() + cell < end;
      const Int<Real> counted = L::load(counter + cell);
      const Int<Real> held = select(valid, counted, Int<Real>(0));
      const Int<Real> upTo = runningSum(held);
      store(counter + cell, select(valid, upTo - held + start, counted));
      start += laneOf(upTo, L::kWidth - 1);
      fullest = max(fullest, held);
    }
    own = {own.firstCell, own.endCell, firstHit, start, any(fullest > kMaxCellHits)};
  }

  TPC_INLINE void fillCells(int slice, BlockThread t) const {
    // Clusters mostly come row by row, and so land near their own index.
    constexpr int kAhead = 256;
    int* next = counters();
    const float* edgeStart = geometry->edgeStart;
    // In the order of readout, so that most cells are sorted as they come: |z| falls, but in a time frame it rises.
    const unsigned order = chunk->window.isTimeKnown != 0 ? ~0U : 0U;
    const FillGrids views = *this;
    const Clusters<In>& from = views.clusters;
    for (int i = chunk->firstHitOf(slice) + t.thread, end = chunk->firstHitOf(slice + 1); i < end; i += t.threads) {
      if ((i & 3) == 0) {
        prefetchLine(&views.hits[i] + kAhead);
        prefetchLine(&views.sources[i] + kAhead);
        prefetchLine(&views.keys[i] + kAhead);
      }
      const int cell = views.cellOfCluster[i];
      const int row = from.row[i];
      const unsigned byPosition = abs(from.y[i]) > edgeStart[row] ? kReadoutEdge : 0;
      const unsigned flags = from.flags[i] == kNoReadoutFlags ? byPosition : from.flags[i];
      const HitTag<int> tag = HitTag<int>::of(slice, row, static_cast<int>(flags % kReadoutTakenBefore));
      const Hit hit{from.x[i], from.y[i], from.z[i],
                    tag.withTakenBefore(static_cast<int>(flags / kReadoutTakenBefore))};
      const HitSource source{from.id[i], from.charge[i]};
      const int index = chunkAdd(next[cell], 1);
      views.keys[index] = makeKey(static_cast<unsigned>(cell), order ^ static_cast<unsigned>(bitsOf(hit.z)));
      views.hits[index] = hit;
      views.sources[index] = source;
    }
  }

  TPC_INLINE void sortCells(const Private& own) const {
    if (own.hasOverfullCell) blankOverfullCells(own);
    Key* key = keys.data();
    for (int hit = own.firstHit + 1, end = own.endHit; hit < end; ++hit) {
      if (key[hit - 1] < key[hit]) continue;
      for (int at = hit; at > own.firstHit && belongsBefore(at, at - 1); --at) {
        exchange(key[at], key[at - 1]);
        exchange(hits[at], hits[at - 1]);
        exchange(sources[at], sources[at - 1]);
      }
    }
  }

  /// By bits, which tell -0 from 0.
  [[nodiscard]] TPC_INLINE bool belongsBefore(int a, int b) const {
    if (keys[a] != keys[b]) return keys[a] < keys[b];
    const auto position = [&](int i) { return makeKey(bitsOf(hits[i].y), bitsOf(hits[i].x)); };
    const auto source = [&](int i) { return makeKey(bitsOf(sources[i].charge), sources[i].id); };
    if (position(a) != position(b)) return position(a) < position(b);
    return source(a) != source(b) ? source(a) < source(b) : hits[a].tag.word < hits[b].tag.word;
  }

  /// Their hits are put where no track goes, and count as held.
  TPC_DEVICE void blankOverfullCells(const Private& own) const {
    constexpr float kFarAway = 1e6F;
    const int* start = starts();
    for (int cell = own.firstCell; cell < own.endCell; ++cell) {
      if (start[cell + 1] - start[cell] <= kMaxCellHits) continue;
      eventOr(*exceeded, kLimitGridCell);
      for (int hit = start[cell]; hit < start[cell + 1]; ++hit) {
        const HitTag<int> tag = hits[hit].tag;
        hits[hit] = {0, kFarAway, kFarAway, HitTag<int>::of(tag.slice(), tag.row()).withHolders(1)};
        sources[hit] = {};
        keys[hit] = makeKey(static_cast<unsigned>(cell), 0);
      }
    }
  }
};

/// Makes what searches read of each hit, and starts it without a bid.
struct PackHits {
  In<Hit> hits;
  In<SliceChunk> chunk;
  In<Geometry> geometry;
  Out<StoredPackedHit> packedHits;
  Out<HitBid> bids;

  [[nodiscard]] TPC_DEVICE int count() const { return chunk->ownHits(); }

  /// The compiler makes vectors of this loop by itself.
  template <class Real>
  TPC_INLINE void run(int first, int end) const {
    const Hit* __restrict from = hits.data();
    StoredPackedHit* __restrict to = packedHits.data();
    HitBid* __restrict bid = bids.data();
    const PairYz<float> steps = geometry->stepsPerCm;
    for (int hit = first; hit < end; ++hit) {
      to[hit].word = StoredPackedHit::at({from[hit].y, from[hit].z}, steps).word |
                     (from[hit].tag.isFree() ? 0 : StoredPackedHit::kHeld);
      bid[hit].word = 0;
    }
  }
};

}  // namespace tpctrack::kernels
