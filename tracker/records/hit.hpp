// A hit is a cluster as the tracker holds it: checked, corrected and sorted.
#pragma once

#include "tracker/detector/geometry.hpp"
#include "tracker/records/limits.hpp"
#include "tracker/records/readout_flags.hpp"

namespace tpctrack::kernels {

/// Where a hit lies, and how many segments hold it.
template <class Integer>
struct HitTag {
  using Row = BitField<0, 8>;
  using Slice = FieldAbove<Row, 6>;
  /// ReadoutFlag bits.
  using Readout = FieldAbove<Slice, 2>;
  /// Counted only for loose hits, and only up to two. The other bits are for threads that add at the same time.
  using Holders = FieldAbove<Readout, 14>;
  /// A track of a time frame's earlier window owns the cluster. It is then neither free nor any track's alone.
  using TakenBefore = FieldAbove<Holders, 1>;
  static_assert(Row::holds(kRowCapacity) && Slice::holds(kSliceCapacity) &&
                (kReadoutEdge | kReadoutSplit) == Readout::kMax);
  enum : int { kOneHolder = 1 << Holders::kFirst };
  Integer word;

  static TPC_INLINE HitTag of(Integer slice, Integer row, Integer readoutFlags = 0) {
    return {Readout::of(readoutFlags) | Slice::of(slice) | Row::of(row)};
  }
  [[nodiscard]] TPC_INLINE HitTag withHolders(Integer holders) const { return {word + Holders::of(holders)}; }
  [[nodiscard]] TPC_INLINE HitTag withTakenBefore(Integer isTaken) const { return {word | TakenBefore::of(isTaken)}; }
  [[nodiscard]] TPC_INLINE auto isTakenBefore() const { return TakenBefore::in(word) > 0; }
  [[nodiscard]] TPC_INLINE Integer row() const { return Row::in(word); }
  [[nodiscard]] TPC_INLINE Integer slice() const { return Slice::in(word); }
  /// It rises with the slice, and within that with the row.
  [[nodiscard]] TPC_INLINE Integer sliceAndRow() const { return word & (int{Slice::kMask} | Row::kMask); }
  [[nodiscard]] TPC_INLINE auto isAtEdge() const { return (word & Readout::of(int{kReadoutEdge})) > 0; }
  [[nodiscard]] TPC_INLINE auto isSplit() const { return (word & Readout::of(int{kReadoutSplit})) > 0; }
  [[nodiscard]] TPC_INLINE auto isFree() const { return word < kOneHolder; }
  [[nodiscard]] TPC_INLINE auto isShared() const { return word > 2 * kOneHolder - 1; }

  /// Threads may call this side by side.
  TPC_INLINE void addHolder() {
    if (static_cast<unsigned>(eventAdd(word, kOneHolder)) >= 2 * kOneHolder) eventAdd(word, -kOneHolder);
  }
};

struct alignas(16) Hit {
  float x;
  float y;
  float z;
  HitTag<int> tag;
};

template <class Real>
struct HitLanes {
  Real x;
  Real y;
  Real z;
  HitTag<Int<Real>> tag;
};

/// An index may be kNone: whoever fills an array of hits writes a blank one there.
template <class Real>
TPC_INLINE HitLanes<Real> gatherHits(const Hit* hits, Int<Real> index) {
  const Four<Real> words = gatherRecord(hits, index);
  return {words[0], words[1], words[2], {bitsOf(words[3])}};
}

/// What only the output needs of a hit's cluster.
struct alignas(8) HitSource {
  unsigned id;
  float charge;
};

template <class Real>
struct HitSourceLanes {
  Int<Real> id;
  Real charge;
};

template <class Real>
TPC_INLINE HitSourceLanes<Real> gatherSources(const HitSource* sources, Int<Real> index) {
  const Four<Real> words = gatherSmallRecord(sources, index);
  return {bitsOf(words[0]), words[1]};
}

}  // namespace tpctrack::kernels
