// What the fit records of each group of hits that it takes as one measurement. The records lie in an array beside the
// entries that were fitted, each at one entry of its group.
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/math/functions.hpp"

namespace tpctrack::kernels {

enum : int { kMaxGroupHits = 4 };

/// How many hits a set has, in which each has a bit.
template <class Integer>
TPC_INLINE Integer hitsInSet(Integer bits) {
  static_assert(kMaxGroupHits == 4);
  const Integer ofTwo = bits - (bits >> 1 & 5);
  return (ofTwo & 3) + (ofTwo >> 2);
}

template <class Real>
struct GroupFit {
  /// Less one.
  using Size = BitField<0, 2>;
  /// These two have a bit for each hit. The lowest is for the group's last entry.
  using Used = FieldAbove<Size, kMaxGroupHits>;
  using Shared = FieldAbove<Used, kMaxGroupHits>;
  /// Fixed point, up to 256.
  using Value = FieldAbove<Shared, 20>;
  static_assert(Size::holds(kMaxGroupHits));
  enum : int { kValueStepsPerUnit = 4096, kOfWayBack = -0x7FFFFFFF - 1 };
  Int<Real> word;

  /// It lies at the group's last entry, where the way back meets it.
  static TPC_INLINE GroupFit ofWayAlong(Int<Real> size, Int<Real> used, Real chi2) {
    return {valueField(chi2) | Used::of(used) | (size - 1)};
  }
  /// It lies at the group's first entry. The group's other entries have records without kOfWayBack.
  static TPC_INLINE GroupFit ofWayBack(Int<Real> size, Int<Real> used, Int<Real> shared, Real inversePath) {
    return {valueField(inversePath) | Shared::of(shared) | Used::of(used) | (size - 1) | kOfWayBack};
  }

  [[nodiscard]] TPC_INLINE Mask<Real> isOfWayBack() const { return word < 0; }
  [[nodiscard]] TPC_INLINE Int<Real> size() const { return Size::in(word) + 1; }
  [[nodiscard]] TPC_INLINE Int<Real> used() const { return Used::in(word); }
  [[nodiscard]] TPC_INLINE Int<Real> shared() const { return Shared::in(word); }
  /// The chi2 or the inverse path that it was made with.
  [[nodiscard]] TPC_INLINE Real value() const { return toReal(Value::in(word)) * (1 / toReal(kValueStepsPerUnit)); }

 private:
  static TPC_INLINE Int<Real> valueField(Real value) {
    return Value::of(truncate(clamp(value * toReal(kValueStepsPerUnit), Real(0.0F), Real(toReal(Value::kMax)))));
  }
};

using StoredGroupFit = GroupFit<float>;

/// What a finished fit says of one hit.
template <class Real>
struct HitFit {
  Mask<Real> isUsed;
  Mask<Real> isShared;
  /// 1 / (path length over the hit's pad row), in 1/cm.
  Real inversePath;
};

/// For the entries from that of `first` on. The records of a whole group before it are read too.
template <class Real>
TPC_INLINE HitFit<Real> loadHitFits(const StoredGroupFit* first) {
  GroupFit<Real> group{Lanes<Real>::load(&first->word + 1 - kMaxGroupHits)};
  Int<Real> indexInGroup = kMaxGroupHits - 1;
  TPC_UNROLL
  for (int back = kMaxGroupHits - 2; back >= 0; --back) {
    const GroupFit<Real> nearer{Lanes<Real>::load(&first->word - back)};
    group.word = select(nearer.isOfWayBack(), nearer.word, group.word);
    indexInGroup = select(nearer.isOfWayBack(), Int<Real>(back), indexInGroup);
  }
  const Int<Real> bit = (group.size() - 1 - indexInGroup) & (kMaxGroupHits - 1);
  return {(shiftEachRight(group.used(), bit) & 1) > 0, (shiftEachRight(group.shared(), bit) & 1) > 0, group.value()};
}

}  // namespace tpctrack::kernels
