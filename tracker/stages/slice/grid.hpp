// Looking hits up by position. A slice's hits lie row by row, within a row strip by strip, and within a strip by z:
//
//   y ^  strip 0 | | | | | | | | |      Strips repeat across the row, so that narrow and wide rows fill them alike.
//     |  strip 1 | | | |#|#| | | |      A window touches two strips at most,
//     |  strip 0 | | | |#|#| | | |      so its hits are two runs of the array.
//     +----------------------------> z
#pragma once

#include "tracker/records/constants.hpp"

namespace tpctrack::kernels {

/// cm. Wider than most search windows.
inline constexpr float kStripWidth = 8;

/// How each row of a slice is cut: into strips in y, and each of them into bins in z.
struct alignas(16) SliceGrid {
  int firstCell;
  int strips;
  int bins;
  /// The hits a cm^2 in a row of half width 1 cm.
  float density;

  [[nodiscard]] TPC_INLINE int cells(const Geometry& geometry) const { return strips * bins * geometry.rows; }
};

TPC_INLINE SliceGrid gridOfSlice(const Geometry& geometry, const EventLayout& layout, int slice) {
  // Strips are worth their second run only if there are several, each well filled.
  constexpr int kFewestStrips = 4;
  constexpr int kMinStripHits = 192;
  const int hits = layout.hitsOf(slice);
  const float widest = 2 * geometry.outerX() * geometry.tanHalfSector;
  // Those of one drift time, as a triggered event has.
  const int crowd = layout.window.isTimeKnown != 0
                        ? hits
                        : truncate(toReal(hits) * min(geometry.driftLength / layout.window.binnedLength, 1.0F));
  int strips = 1;
  for (int more = kFewestStrips; crowd >= more * kMinStripHits * geometry.rows; more *= 2) {
    if (toReal(more) * kStripWidth < widest) strips = more;
  }
  return {layout.firstCellOf(slice), strips, max(kCellsPerHit * hits / (geometry.rows * strips), 1),
          toReal(hits) / (toReal(2 * geometry.rows) * layout.window.binnedLength)};
}

/// The cells of a row that lie before each of the strips that a window touches.
template <class Real>
struct Strips {
  Int<Real> first;
  Int<Real> second;
  Mask<Real> hasSecond;
};

/// The grid of each lane's slice.
template <class Real>
struct GridLanes {
  Int<Real> firstCell;
  Int<Real> lastStrip;
  Int<Real> bins;
  Int<Real> cellsPerRow;
  Real density;
  Real binsPerCm;
  Real binOfZero;
  Real lastBin;
  /// In a batch, from the first event's hits to those of the lane's own.
  Int<Real> hitShift = 0;

  TPC_INLINE GridLanes(const Geometry& geometry, const DriftWindow& window, const SliceGrid* grids, Int<Real> slice) {
    const Four<Real> words = gatherRecord(grids, slice);
    const Int<Real> strips = bitsOf(words[1]);
    firstCell = bitsOf(words[0]);
    bins = bitsOf(words[2]);
    density = words[3];
    lastStrip = strips - 1;
    cellsPerRow = strips * bins;
    binsPerCm = toReal(bins) * (1 / window.binnedLength);
    binOfZero = binsPerCm * select(slice < geometry.sectors, Real(window.belowZero[0]), Real(window.belowZero[1]));
    lastBin = toReal(bins - 1);
  }

  TPC_INLINE void setLaneTo(int lane, const GridLanes<float>& one) {
    setLane(firstCell, lane, one.firstCell);
    setLane(lastStrip, lane, one.lastStrip);
    setLane(bins, lane, one.bins);
    setLane(cellsPerRow, lane, one.cellsPerRow);
    setLane(density, lane, one.density);
    setLane(binsPerCm, lane, one.binsPerCm);
    setLane(binOfZero, lane, one.binOfZero);
    setLane(lastBin, lane, one.lastBin);
    setLane(hitShift, lane, one.hitShift);
  }

  [[nodiscard]] TPC_INLINE Int<Real> firstCellOf(Int<Real> row) const { return firstCell + row * cellsPerRow; }
  /// Counted on through the repeats, from far outside the row.
  static TPC_INLINE Int<Real> stripAt(Real y) {
    constexpr float kMiddle = 256;
    static_assert(kMiddle * kStripWidth > kMaxCoordinate);
    return truncate(clamp(fma(y, Real(1 / kStripWidth), Real(kMiddle)), Real(0.0F), Real(2 * kMiddle)));
  }
  [[nodiscard]] TPC_INLINE Int<Real> cellsBeforeStrip(Int<Real> strip) const { return (strip & lastStrip) * bins; }
  /// A window that is wider than a strip may lose its far side.
  [[nodiscard]] TPC_INLINE Strips<Real> stripsOf(Real y, Real reach) const {
    const Real side = min(reach, Real(kStripWidth));
    const Int<Real> strip = stripAt(y - side);
    return {cellsBeforeStrip(strip), cellsBeforeStrip(strip + 1), lastStrip > 0 && stripAt(y + side) > strip};
  }
  [[nodiscard]] TPC_INLINE Int<Real> bin(Real z) const {
    return truncate(clamp(fma(z, binsPerCm, binOfZero), Real(0.0F), lastBin));
  }
  [[nodiscard]] TPC_INLINE Int<Real> cellOf(Int<Real> row, Real y, Real z) const {
    return firstCellOf(row) + cellsBeforeStrip(stripAt(y)) + bin(z);
  }
};

}  // namespace tpctrack::kernels
