// A hit's position and state in one word, so that one load brings a search four candidates:
//
//   | z (16 bits) | y (14) | shared | held |     in steps of Geometry::stepsPerCm, wrapping round
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/math/kalman.hpp"
#include "tracker/records/limits.hpp"

namespace tpctrack::kernels {

inline constexpr float kLargestShort = 32767;

template <class Real>
struct PackedHit {
  /// A shared hit is held too.
  enum : int { kHeld = 1, kShared = 2, kFlags = kHeld | kShared };
  /// The flags stand in for its low bits. z has the other half of the word, sign bit and all.
  using Y = BitField<0, 16>;
  static_assert(Y::kEnd == 8 * sizeof(short), "pairDistanceSquared takes the word for two shorts");
  /// Offsets between packed hits are given in these.
  enum : int { kFineStepsPerStep = 1 << Y::kEnd };
  Int<Real> word;

  /// A free hit.
  static TPC_INLINE PackedHit at(PairYz<Real> position, PairYz<float> stepsPerCm) {
    // A sum with 1.5 * 2^23 has the nearest whole number in its low bits.
    const auto steps = [](Real cm, float scale) { return bitsOf(fma(cm, Real(scale), Real(12582912.0F))); };
    return {(steps(position.y, stepsPerCm.y) & (int{Y::kMask} - kFlags)) | steps(position.z, stepsPerCm.z) << Y::kEnd};
  }

  /// Two numbers from 0 to the largest short, laid out as a position is.
  static TPC_INLINE Int<Real> pairOf(PairYz<Real> values) {
    const auto whole = [](Real value) { return truncate(clamp(value, Real(0.0F), Real(kLargestShort))); };
    return whole(values.y) | whole(values.z) << Y::kEnd;
  }

  /// 1 or 0.
  [[nodiscard]] TPC_INLINE Int<Real> heldBit() const { return word & kHeld; }
  [[nodiscard]] TPC_INLINE Mask<Real> isFree() const { return heldBit() == 0; }
  [[nodiscard]] TPC_INLINE Mask<Real> isShared() const { return (word & kShared) != 0; }
  /// Free or shared.
  [[nodiscard]] TPC_INLINE Mask<Real> isLoose() const { return (word & kFlags) != kHeld; }

  [[nodiscard]] TPC_INLINE PackedHit relativeTo(PackedHit origin) const {
    return {wrappingDifference(word, origin.word)};
  }
  /// Of what relativeTo gives.
  [[nodiscard]] TPC_INLINE PairYz<Real> fineSteps() const { return {toReal(word << Y::kEnd), toReal(word)}; }

  /// One more segment holds the hit. A chunk's threads may call this side by side.
  TPC_INLINE void hold() {
    if (__builtin_expect(chunkOr(word, kHeld) & kHeld, 0)) chunkOr(word, kShared);
  }
};

using StoredPackedHit = PackedHit<float>;

/// As hold(), for each lane's hit that is not kNone. No two lanes have the same.
template <class Real>
TPC_INLINE void holdHits(StoredPackedHit* hits, Int<Real> index) {
  if constexpr (Lanes<Real>::kWidth == 1) {
    if (index != kNone) hits[index].hold();
  } else {
    // The array's margin takes the other lanes, since a branch for each would go at random.
    const PackedHit<Real> hit{gather(&hits->word, index)};
    scatter(&hits->word, index, hit.word | hit.kHeld | hit.heldBit() << 1, Int<Real>(1) > 0);
  }
}

template <class Real>
TPC_INLINE PackedHit<Real> loadPackedHits(const StoredPackedHit* first) {
  return {Lanes<Real>::load(&first->word)};
}

}  // namespace tpctrack::kernels
