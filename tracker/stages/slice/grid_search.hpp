// Searches windows of a chunk's grids. A load from the grid takes as long as fifty operations, so each part of a search
// is done for all its rows before the next, with no branch between them.
#pragma once

#include "tracker/records/hit.hpp"
#include "tracker/records/packed_hit.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/stages/slice/grid.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// What a kernel needs to search a chunk's hits.
struct HitGrid {
  In<SliceChunk> chunk;
  In<Geometry> geometry;
  In<SliceGrid> grids;
  In<int> cellStart;
  In<Hit> hits;
  In<StoredPackedHit> packedHits;
  InOut<int> exceeded;

  /// Each cell's first hit, by the cell's number in the event.
  [[nodiscard]] TPC_INLINE const int* cellStarts() const { return cellStart.data() - chunk->firstCell; }

  template <class Real>
  [[nodiscard]] TPC_INLINE GridLanes<Real> of(Int<Real> slice) const {
    return {*geometry, chunk->window, grids.data(), slice};
  }
};

template <class Real>
struct RowWindow {
  Int<Real> row;
  PairYz<Real> centre;
  PairYz<Real> reach;
  Mask<Real> wanted;
};

/// Four hits that lie side by side, from the hit `first` on. The first `inWindow` lie in cells that a window touches.
template <class Real>
struct Candidates {
  Int<Real> first;
  Int<Real> inWindow;
  Four<Int<Real>> words;
  /// 0 or 1, and how many hits of that strip came before these.
  int strip;
  int seen;

  TPC_INLINE PackedHit<Real> operator[](int index) const { return {words[index]}; }
};

/// Calls visit(k, candidates) until it has seen all the hits in the cells that windows[k] touches.
template <class Real, int Rows>
class WindowSearch {
 public:
  template <class Visit>
  static TPC_INLINE void run(const HitGrid& hits, const GridLanes<Real>& grid, const RowWindow<Real>* windows,
                             Visit visit) {
    Cells cells[Rows];
    Cells beyond[Rows];
    TPC_UNROLL
    for (int k = 0; k < Rows; ++k) {
      const RowWindow<Real>& window = windows[k];
      const Int<Real> low = grid.bin(window.centre.z - window.reach.z);
      cells[k] = {grid.firstCellOf(window.row) + low, grid.bin(window.centre.z + window.reach.z) - low + 1,
                  window.wanted};
    }
    if (!any(grid.lastStrip > 0)) return searchCells(hits, grid, cells, 0, visit);
    TPC_UNROLL
    for (int k = 0; k < Rows; ++k) {
      const Strips<Real> strips = grid.stripsOf(windows[k].centre.y, windows[k].reach.y);
      beyond[k] = {cells[k].first + strips.second, cells[k].count, cells[k].wanted && strips.hasSecond};
      cells[k].first = cells[k].first + strips.first;
    }
    for (int strip = 0; strip < 2 && anyRow([&](int k) { return cells[k].wanted; }); ++strip) {
      searchCells(hits, grid, cells, strip, visit);
      TPC_UNROLL
      for (int k = 0; k < Rows; ++k) cells[k] = beyond[k];
    }
  }

 private:
  struct Cells {
    Int<Real> first;
    Int<Real> count;
    Mask<Real> wanted;
  };

  template <class Test>
  static TPC_INLINE bool anyRow(Test test) {
    Mask<Real> some = test(0);
    TPC_UNROLL
    for (int k = 1; k < Rows; ++k) some = some || test(k);
    return any(some);
  }

  template <class Visit>
  static TPC_INLINE void searchCells(const HitGrid& hits, const GridLanes<Real>& grid, const Cells* cells, int strip,
                                     Visit visit) {
    const int* starts = hits.cellStarts();
    const int* words = &hits.packedHits->word;
    Int<Real> first[Rows];
    Int<Real> count[Rows];
    Int<Real> next[Rows];
    Int<Real> left[Rows];
    TPC_UNROLL
    for (int k = 0; k < Rows; ++k) {
      first[k] = select(cells[k].wanted, cells[k].first, grid.firstCell);
      count[k] = zeroUnless(cells[k].wanted, cells[k].count);
    }
    TPC_UNROLL
    for (int k = 0; k < Rows; ++k) {
      const Int<Real> start = gather(starts, first[k]);
      next[k] = start + grid.hitShift;
      left[k] = gather(starts, first[k] + count[k]) - start;
    }
    for (int seen = 4;; seen += 4) {
      TPC_UNROLL
      for (int k = 0; k < Rows; ++k)
        visit(k, Candidates<Real>{next[k], left[k], gatherFour(words, next[k]), strip, seen - 4});
      if (!anyRow([&](int k) { return left[k] > 4; })) return;
      if (seen == kMaxWindowHits) return eventOr(*hits.exceeded, kLimitSearchWindow);
      TPC_UNROLL
      for (int k = 0; k < Rows; ++k) {
        next[k] = select(left[k] > 4, next[k] + 4, next[k]);
        left[k] = left[k] - 4;
      }
    }
  }
};

enum Sought : int { kAnyHit, kFreeHit };

/// The hit nearest to the centre of each of some windows, which are alike in shape. It may lie outside its window.
template <class Real, int Rows, Sought Which>
class NearestHits {
 public:
  /// kNone where there is none.
  Int<Real> hit[Rows];

  TPC_INLINE NearestHits(const HitGrid& hits, const GridLanes<Real>& grid, const RowWindow<Real>* windows) {
    const PairYz<float> steps = hits.geometry->stepsPerCm;
    const Int<Real> scale = scaleOf({windows[0].reach.y * steps.y, windows[0].reach.z * steps.z});
    Int<Real> centre[Rows];
    TPC_UNROLL
    for (int k = 0; k < Rows; ++k) {
      centre[k] = PackedHit<Real>::at(windows[k].centre, steps).word;
      hit[k] = kNone;
      least_[k] = kFar;
    }
    const auto visit = [&](int k, const Candidates<Real>& four) TPC_LAMBDA {
      const auto rank = [&](int index) TPC_LAMBDA {
        const PackedHit<Real> one = four[index];
        const Mask<Real> counts = Which == kAnyHit ? four.inWindow > index : four.inWindow > index && one.isFree();
        const Int<Real> distance = pairDistanceSquared(one.word, centre[k], scale) & Distance::kMask;
        return select(counts, distance | one.heldBit() | Index::of(index), Int<Real>(kFar));
      };
      const Int<Real> least = min(min(rank(0), rank(1)), min(rank(2), rank(3)));
      hit[k] = select(least < least_[k], four.first + Index::in(least), hit[k]);
      least_[k] = min(least, least_[k]);
    };
    WindowSearch<Real, Rows>::run(hits, grid, windows, visit);
  }

  [[nodiscard]] TPC_INLINE Mask<Real> isHeld(int k) const { return Held::in(least_[k]) > 0; }

 private:
  // A candidate's rank, of which the least wins: its squared distance, with these in place of the low bits.
  using Held = BitField<0, 1>;
  using Index = FieldAbove<Held, 2>;
  using Distance = FieldAbove<Index, 28>;
  static_assert(Index::holds(4));
  enum : int { kFar = Distance::kMask };

  /// What makes a circle of the window's ellipse, for pairDistanceSquared.
  static TPC_INLINE Int<Real> scaleOf(PairYz<Real> reach) {
    const Real unit = Real(kLargestShort) / max(reach.y, reach.z);
    return PackedHit<Real>::pairOf({reach.z * unit, reach.y * unit});
  }

  Int<Real> least_[Rows];
};

}  // namespace tpctrack::kernels
