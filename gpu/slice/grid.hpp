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

TPC_INLINE int shapeOfGrid(float halfWidth, int hits) {
  // Strips are wider than a search window, and are worth their second run only in a well-filled row.
  constexpr float kMinStripWidth = 6;
  constexpr int kMinStripHits = 24;
  if (hits < 2 * kMinStripHits) return max(kCellsPerHit * hits, 1) << 8 | 1;
  const int strips = clamp(min(hits / kMinStripHits, truncate(halfWidth * (2 / kMinStripWidth))), 1, 255);
  return kCellsPerHit * hits / strips << 8 | strips;
}

TPC_INLINE int cellsOfShape(int shape) { return (shape >> 8) * (shape & 255); }

template <class Real>
struct GridView {
  Real x;
  Real halfWidth;
  Real activeHalfWidth;
  Real stripsPerCm;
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
    stripsPerCm = toReal(strips) / (halfWidth + halfWidth);
    // Pile-up puts clusters beyond the central electrode, so the bins reach a tenth of the drift length past it.
    binsPerCm = toReal(bins) * (1 / (1.1F * geometry.driftLength));
    lowestZ = select(slice < geometry.sectors, Real(-0.1F * geometry.driftLength), Real(-geometry.driftLength));
  }

  [[nodiscard]] TPC_INLINE Int<Real> strip(Real y) const {
    return truncate(clamp((y + halfWidth) * stripsPerCm, Real(0.0F), toReal(strips - 1)));
  }
  [[nodiscard]] TPC_INLINE Int<Real> bin(Real z) const {
    return truncate(clamp((z - lowestZ) * binsPerCm, Real(0.0F), toReal(bins - 1)));
  }
};

/// The hits of the cells that a box touches.
template <class Real>
struct Window {
  Int<Real> firstStart;
  Int<Real> firstCount;
  Int<Real> secondShift;
  Int<Real> count;

  Window() = default;
  TPC_INLINE Window(const Workspace& w, const GridView<Real>& grid, PairYz<Real> centre, PairYz<Real> reach,
                    Mask<Real> wanted) {
    const int* cellStart = w.cellStart.data();
    // A box that is wider than that loses its far sides.
    const Int<Real> middle = grid.strip(centre.y);
    const Int<Real> strip = max(grid.strip(centre.y - reach.y), middle - 1);
    const Mask<Real> straddles = wanted && grid.strip(centre.y + reach.y) > strip;
    const Int<Real> bins = grid.bins;
    const Int<Real> stripStart = grid.firstCell + strip * bins;
    const Int<Real> low = stripStart + grid.bin(centre.z - reach.z);
    const Int<Real> high = stripStart + grid.bin(centre.z + reach.z) + 1;
    firstStart = gather(cellStart, low);
    count = firstCount = select(wanted, gather(cellStart, high) - firstStart, Int<Real>(0));
    secondShift = 0;
    if (any(straddles)) {
      const Int<Real> secondStart = gather(cellStart, select(straddles, low + bins, low));
      count = count + (gather(cellStart, select(straddles, high + bins, low)) - secondStart);
      secondShift = secondStart - firstCount;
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

TPC_INLINE int firstHitOfRow(const Workspace& w, int slice, int row) {
  const int rows = w.geometry->rows;
  return row < rows ? w.cellStart[w.grids[slice * rows + row].firstCell] : w.sliceStart[slice + 1];
}

}  // namespace tpctrack::kernels
