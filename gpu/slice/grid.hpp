// Looking hits up by position. A row's hits lie strip by strip, and within a strip by z:
//
//   y ^  strip 1 | | | |#|#| | | |      A window touches two strips at most,
//     |  strip 0 | | | |#|#| | | |      so its hits are two runs of the array.
//     +----------------------------> z
#pragma once

#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernels {

/// A search looks at no more hits than this, which only a noise burst reaches.
enum : int { kMaxCandidates = 256 };
/// More in one cell is a noise burst, and would take quadratic time to sort.
enum : int { kMaxCellHits = 256 };

TPC_INLINE int shapeOfGrid(float halfWidth, int hits) {
  // Strips are wider than a search window, and are worth their second run only in a well-filled row.
  constexpr float kMinStripWidth = 6;
  constexpr int kMinStripHits = 24;
  if (hits < 2 * kMinStripHits) return max(kCellsPerHit * hits, 1) << 8 | 1;
  const int strips = clamp(min(hits / kMinStripHits, truncate(halfWidth * (2 / kMinStripWidth))), 1, 255);
  return kCellsPerHit * hits / strips << 8 | strips;
}

TPC_INLINE int cellsOfShape(int shape) { return (shape >> 8) * (shape & 255); }

TPC_INLINE int cellsOfSlice(const Workspace& w, int slice) {
  const RowGrid& last = w.grids[(slice + 1) * w.geometry->rows - 1];
  return last.firstCell + cellsOfShape(last.shape) - w.firstCellOf(slice);
}

/// What is searched: all the hits of the batch's slices, or the event's that no one segment has to itself.
enum Searched : int { kGridHits, kLooseHits };

template <class Real>
struct GridView {
  Real x;
  Real halfWidth;
  Real activeHalfWidth;
  Real binsPerCm;
  Real lowestZ;
  Int<Real> strips;
  Int<Real> bins;
  Int<Real> firstCell;

  GridView() = default;
  TPC_INLINE GridView(const Workspace& w, Int<Real> slice, Int<Real> row) {
    const Geometry& geometry = *w.geometry;
    const Quad<Real> grid = gatherQuad(w.grids.data(), slice * geometry.rows + row);
    x = grid.a;
    halfWidth = x * geometry.tanHalfSector;
    activeHalfWidth = grid.b;
    firstCell = bitsOf(grid.c);
    strips = bitsOf(grid.d) & 255;
    bins = bitsOf(grid.d) >> 8;
    // Pile-up puts clusters beyond the central electrode, so the bins reach a tenth of the drift length past it.
    binsPerCm = toReal(bins) * (1 / (1.1F * geometry.driftLength));
    lowestZ = select(slice < geometry.sectors, Real(-0.1F * geometry.driftLength), Real(-geometry.driftLength));
  }

  [[nodiscard]] TPC_INLINE Real stripsPerCm() const { return toReal(strips) / (halfWidth + halfWidth); }
  [[nodiscard]] TPC_INLINE Real inStrips(Real y) const { return (y + halfWidth) * stripsPerCm(); }
  [[nodiscard]] TPC_INLINE Int<Real> stripAt(Real place) const {
    return truncate(clamp(place, Real(0.0F), toReal(strips - 1)));
  }
  [[nodiscard]] TPC_INLINE Int<Real> bin(Real z) const {
    return truncate(clamp((z - lowestZ) * binsPerCm, Real(0.0F), toReal(bins - 1)));
  }
};

/// The hits of the cells that a box touches. Loose ones may be of other rows too.
template <class Real, Searched Among = kGridHits>
struct Window {
  Int<Real> firstStart;
  Int<Real> firstCount;
  Int<Real> secondShift;
  Int<Real> count;

  Window() = default;
  TPC_INLINE Window(const Workspace& w, const GridView<Real>& grid, PairYz<Real> centre, PairYz<Real> reach,
                    Mask<Real> wanted) {
    const int* starts = Among == kGridHits ? w.cellStarts() : w.looseStart.data();
    const auto hitsOfCells = [starts](Int<Real> first, Int<Real> last, Mask<Real> where) {
      constexpr int kBits = Among == kGridHits ? 0 : kLooseCellBits;
      return gatherRun(starts, first >> kBits, select(where, (last >> kBits) + 1, first >> kBits));
    };
    Int<Real> stripStart = grid.firstCell;
    Mask<Real> straddles = wanted && grid.strips > 1;
    if (any(straddles)) {
      // A box that is wider than that loses its far sides.
      const Real middle = grid.inStrips(centre.y);
      const Real side = min(reach.y * grid.stripsPerCm(), Real(1.0F));
      const Int<Real> strip = grid.stripAt(middle - side);
      straddles = straddles && grid.stripAt(middle + side) > strip;
      stripStart = stripStart + strip * grid.bins;
    }
    const Int<Real> low = stripStart + grid.bin(centre.z - reach.z);
    const Int<Real> high = stripStart + grid.bin(centre.z + reach.z);
    const Run<Int<Real>> first = hitsOfCells(low, high, wanted);
    firstStart = first.start;
    count = firstCount = first.end - first.start;
    secondShift = 0;
    if (any(straddles)) {
      const Run<Int<Real>> second = hitsOfCells(select(straddles, low + grid.bins, low), high + grid.bins, straddles);
      count = count + (second.end - second.start);
      secondShift = second.start - firstCount;
    }
    if (!any(count > kMaxCandidates)) return;
    count = min(count, Int<Real>(kMaxCandidates));
    eventOr(w.counts->exceeded, kLimitSearchWindow);
  }

  [[nodiscard]] TPC_INLINE Mask<Real> has(int i) const { return count > i; }
  /// kNone past the last.
  [[nodiscard]] TPC_INLINE Int<Real> hit(int i) const {
    return select(has(i), select(firstCount > i, firstStart, secondShift) + i, Int<Real>(kNone));
  }
};

}  // namespace tpctrack::kernels
