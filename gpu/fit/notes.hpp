// What the fit leaves for a list of hits: one note for each group, at the group's first entry.
#pragma once

#include "gpu/pipeline/work_records.hpp"

namespace tpctrack::kernels {

/// From the low bits: the group's size (3), its used hits (4) and its shared hits (4), last hit first, and a number
/// in fixed point (20).
template <class Real>
TPC_INLINE Int<Real> makeNote(Int<Real> size, Int<Real> used, Int<Real> shared, Real number) {
  return truncate(clamp(number * 4096.0F, Real(0.0F), Real(1048575.0F))) << 11 | shared << 7 | used << 3 | size;
}

template <class Integer>
TPC_INLINE Integer sizeOfNote(Integer note) {
  return note & 7;
}
template <class Integer>
TPC_INLINE Integer usedOfNote(Integer note) {
  return note >> 3 & 15;
}
template <class Real>
TPC_INLINE Real numberOfNote(Int<Real> note) {
  return toReal(note >> 11) * (1.0F / 4096);
}

/// A full group, all used and none shared, as most are.
TPC_INLINE bool noteIsPlain(int note) { return (note & 2047) == (15 << 3 | kMaxGroupHits); }

/// The ClusterFlag bits, but for ownership, of a group's k-th hit.
TPC_INLINE int flagsOfNote(int note, int k) {
  const int bits = note >> (3 + sizeOfNote(note) - 1 - k);
  return (bits & 1) * kClusterUsed | (bits >> 4 & 1) * kClusterShared;
}

}  // namespace tpctrack::kernels
