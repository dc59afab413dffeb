// Sorts a slice's clusters into its rows' grids by counting. Within a cell they are then sorted by value, so the order
// in which they came leaves no trace. A block is a slice, and each of its crews has a run of cells.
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
  /// What searches read of each hit.
  Out<StoredPackedHit> packedHits;
  /// None yet.
  Out<HitBid> bids;
  /// Scratch: how many clusters came to each one's cell before it.
  Out<int> rankInCell;
  InOut<int> exceeded;

  enum : int { kPhases = 6 };
  struct Shared {
    int partialSum[kMaxBlockThreads];
  };
  /// A crew's cells, and their hits.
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
        return fillCells<Real>(slice, t);
      default:
        return sortCells<Real>(slice, own);
    }
  }

 private:
  /// By the cells' numbers in the event.
  [[nodiscard]] TPC_INLINE int* starts() const { return cellStart.data() - chunk->firstCell; }
  /// A cell is counted in the element after its own start, which then becomes the next cell's.
  [[nodiscard]] TPC_INLINE int* counters() const { return starts() + 1; }

  TPC_INLINE void clearCells(int slice, BlockThread t) const {
    if (t.block == 0 && t.thread == 0) hits[kNone] = {};
    int* start = starts() + grids[slice].firstCell;
    for (int cell = t.thread, last = grids[slice].cells(*geometry); cell <= last; cell += t.threads) start[cell] = 0;
  }

  TPC_INLINE void countCells(int slice, BlockThread t) const {
    const int* cell = cellOfCluster.data();
    int* counter = counters();
    int* rank = rankInCell.data();
    const int end = chunk->firstHitOf(slice + 1);
    TPC_UNROLL_BY_FOUR
    for (int i = chunk->firstHitOf(slice) + t.thread; i < end; i += t.threads) {
      rank[i] = chunkAdd(counter[cell[i]], 1);
    }
  }

  TPC_INLINE void sumOwnCells(int slice, BlockThread t, Shared& shared, Private& own) const {
    const int cells = grids[slice].cells(*geometry);
    const int each = (cells + t.crews() - 1) / t.crews();
    own.firstCell = grids[slice].firstCell + min(t.crew() * each, cells);
    own.endCell = grids[slice].firstCell + min((t.crew() + 1) * each, cells);
    // No crew needs the last one's sum.
    if (t.isInLastCrew()) return;
    int sum = 0;
    dealOut(own.endCell - own.firstCell, [&, counter = counters() + own.firstCell](int i) { sum += counter[i]; });
    sum = Crew::sum(sum);
    if (leadsCrew()) shared.partialSum[t.crew()] = sum;
  }

  template <class Real>
  TPC_INLINE void startCells(int slice, BlockThread t, const Shared& shared, Private& own) const {
    using L = Lanes<Real>;
    int* counter = counters();
    const int firstHit = chunk->firstHitOf(slice) + sumBeforeCrew(shared.partialSum, t);
    if (t.thread == 0) starts()[own.firstCell] = firstHit;
    Int<Real> start = firstHit;
    Int<Real> fullest = 0;
    for (int first = own.firstCell, end = own.endCell; first < end; first += L::kWidth * Crew::kThreads) {
      const int cell = first + Crew::thread();
      const Int<Real> held = loadFirst<Real>(end - cell, counter + cell);
      const Int<Real> upTo = start + runningSum(held) + Crew::sumBefore(laneOf(held, 0));
      storeFirst(end - cell, counter + cell, upTo);
      start = Crew::of(Crew::kThreads - 1, lastLaneEverywhere(upTo));
      fullest = max(fullest, held);
    }
    own = {own.firstCell, own.endCell, firstHit, laneOf(start, 0), crewBits(fullest > kMaxCellHits) != 0};
  }

  /// No hit is shared yet, so until its cell is sorted that flag says that a hit is not the cell's first.
  enum : int { kFollowsInCell = StoredPackedHit::kShared };

  template <class Real>
  TPC_INLINE void fillCells(int slice, BlockThread t) const {
    using L = Lanes<Real>;
    // Clusters mostly come row by row, and so land near their own index.
    constexpr int kAhead = 256;
    const int* start = starts();
    const PairYz<float> steps = geometry->stepsPerCm;
    const FillGrids views = *this;
    const Clusters<In>& from = views.clusters;
    const int end = chunk->firstHitOf(slice + 1);
    for (int i = chunk->firstHitOf(slice) + t.thread * L::kWidth; i < end; i += t.threads * L::kWidth) {
      prefetch(&views.hits[i] + kAhead, L::kWidth);
      prefetchLine(&views.sources[i] + kAhead);
      const Mask<Real> valid = L::iota() + i < end;
      const auto load = [&](In<int> column) { return select(valid, L::load(&column[i]), Int<Real>(column[i])); };
      const Int<Real> row = load(from.row);
      const Int<Real> rank = L::load(&views.rankInCell[i]);
      const Int<Real> index = gather(start, load(views.cellOfCluster)) + rank;
      const PairYz<Real> at{L::load(&from.y[i]), L::load(&from.z[i])};
      const Int<Real> given = L::load(&from.flags[i]);
      const Int<Real> byPosition = bitWhere<Real>(abs(at.y) > gather(views.geometry->edgeStart, row), kReadoutEdge);
      const Int<Real> flags = select(given == kNoReadoutFlags, byPosition, given);
      const Int<Real> isTaken = bitWhere<Real>(flags > kReadoutTakenBefore - 1, 1);
      const auto tag = HitTag<Int<Real>>::of(slice, row, flags & (kReadoutTakenBefore - 1)).withTakenBefore(isTaken);
      scatterRecord(views.hits.data(), index, Four<Real>{{L::load(&from.x[i]), at.y, at.z, realOf(tag.word)}}, valid);
      scatterSmallRecord(views.sources.data(), index, realOf(L::load(reinterpret_cast<const int*>(&from.id[i]))),
                         L::load(&from.charge[i]), valid);
      scatter(&views.packedHits->word, index,
              PackedHit<Real>::at(at, steps).word | isTaken | bitWhere<Real>(rank > 0, kFollowsInCell), valid);
    }
  }

  template <class Real>
  TPC_INLINE void sortCells(int slice, const Private& own) const {
    using L = Lanes<Real>;
    if (own.hasOverfullCell) blankOverfullCells(own);
    if constexpr (Crew::kThreads > 1) {
      // Threads fill cells in no order, so there is nothing to gain from looking for the few that need sorting.
      dealOut(own.endCell - own.firstCell, [&](int i) { sortCell(slice, own.firstCell + i); });
      return dealOut(own.endHit - own.firstHit, [&](int i) { bids[own.firstHit + i] = {}; });
    }
    int* words = &packedHits->word;
    int* bidWords = reinterpret_cast<int*>(&bids->word);
    const bool falls = zFallsInCell(slice);
    const int end = own.endHit;
    for (int first = own.firstHit; first < end; first += L::kWidth) {
      // What lies past the end is another thread's.
      const Int<Real> next = first + 1 < end ? L::load(words + first + 1) : Int<Real>(0);
      const Int<Real> before = L::load(words + first) & ~StoredPackedHit::kFlags;
      const Int<Real> after = next & ~StoredPackedHit::kFlags;
      const Mask<Real> isInOrder = falls ? before > after : before < after;
      const Mask<Real> doubtful = L::iota() + first < end - 1 && (next & kFollowsInCell) > 0 && !isInOrder;
      for (unsigned lanes = laneBits(doubtful); lanes != 0; lanes &= lanes - 1) {
        const Hit& hit = hits[first + lowestBit(lanes)];
        const GridLanes<float> grid(*geometry, chunk->window, grids.data(), slice);
        sortCell(slice, grid.cellOf(hit.tag.row(), hit.y, hit.z));
      }
      storeFirst(end - first, words + first, L::load(words + first) & ~kFollowsInCell);
      storeFirst(end - first, bidWords + first, Int<Real>(0));
    }
  }

  /// As in the order of readout, so that most cells are sorted as they come.
  [[nodiscard]] TPC_INLINE bool zFallsInCell(int slice) const { return slice < geometry->sectors; }

  TPC_DEVICE void sortCell(int slice, int cell) const {
    const int first = starts()[cell];
    const int end = starts()[cell + 1];
    for (int next = first + 1; next < end; ++next) {
      packedHits[next].word &= ~kFollowsInCell;
      for (int at = next; at > first && belongsBefore(slice, at, at - 1); --at) {
        exchange(packedHits[at], packedHits[at - 1]);
        exchange(hits[at], hits[at - 1]);
        exchange(sources[at], sources[at - 1]);
      }
    }
  }

  /// By bits, which tell -0 from 0.
  [[nodiscard]] TPC_INLINE bool belongsBefore(int slice, int a, int b) const {
    const auto packed = [&](int i) { return packedHits[i].word & ~StoredPackedHit::kFlags; };
    const auto position = [&](int i) { return makeKey(bitsOf(hits[i].z), bitsOf(hits[i].y)); };
    const auto rest = [&](int i) { return makeKey(bitsOf(hits[i].x), bitsOf(sources[i].charge)); };
    if (packed(a) != packed(b)) return (packed(a) > packed(b)) == zFallsInCell(slice);
    if (position(a) != position(b)) return position(a) < position(b);
    if (rest(a) != rest(b)) return rest(a) < rest(b);
    return makeKey(sources[a].id, hits[a].tag.word) < makeKey(sources[b].id, hits[b].tag.word);
  }

  /// Their hits are put where no track goes, and count as held.
  TPC_DEVICE void blankOverfullCells(const Private& own) const {
    constexpr float kFarAway = 1e6F;
    const int* start = starts();
    for (int cell = own.firstCell + Crew::thread(); cell < own.endCell; cell += Crew::kThreads) {
      if (start[cell + 1] - start[cell] <= kMaxCellHits) continue;
      eventOr(*exceeded, kLimitGridCell);
      for (int hit = start[cell]; hit < start[cell + 1]; ++hit) {
        const HitTag<int> tag = hits[hit].tag;
        hits[hit] = {0, kFarAway, kFarAway, HitTag<int>::of(tag.slice(), tag.row()).withHolders(1)};
        sources[hit] = {};
        packedHits[hit].word = StoredPackedHit::kHeld;
      }
    }
  }
};

}  // namespace tpctrack::kernels
