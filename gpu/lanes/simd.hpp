// The lane type for CPUs with vectors: Highway's widest for the instruction set that this file is compiled for.
// Include it before any kernel.
#pragma once

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

#include "gpu/lanes/lanes.hpp"

namespace tpctrack::kernels {

namespace hn = hwy::HWY_NAMESPACE;
using RealTag = hn::ScalableTag<float>;
using IntTag = hn::RebindToSigned<RealTag>;

struct SimdMask {
  hn::Mask<RealTag> v;
};

struct SimdInt {
  hn::Vec<IntTag> v;
  SimdInt() = default;
  TPC_INLINE SimdInt(hn::Vec<IntTag> vector) : v(vector) {}
  TPC_INLINE SimdInt(int value) : v(hn::Set(IntTag(), value)) {}
};

struct SimdReal {
  hn::Vec<RealTag> v;
  SimdReal() = default;
  TPC_INLINE SimdReal(hn::Vec<RealTag> vector) : v(vector) {}
  TPC_INLINE SimdReal(float value) : v(hn::Set(RealTag(), value)) {}
};

template <>
struct Lanes<SimdReal> {
  using Real = SimdReal;
  using Int = SimdInt;
  using Mask = SimdMask;
  enum : int { kWidth = hn::MaxLanes(RealTag()) };
  static TPC_INLINE SimdInt iota() { return hn::Iota(IntTag(), 0); }
  static TPC_INLINE SimdReal load(const float* from) { return hn::LoadU(RealTag(), from); }
  static TPC_INLINE SimdInt load(const int* from) { return hn::LoadU(IntTag(), from); }
};

enum : int { kSimdWidth = Lanes<SimdReal>::kWidth };

TPC_INLINE SimdMask operator&&(SimdMask a, SimdMask b) { return {hn::And(a.v, b.v)}; }
TPC_INLINE SimdMask operator||(SimdMask a, SimdMask b) { return {hn::Or(a.v, b.v)}; }
TPC_INLINE SimdMask operator!(SimdMask a) { return {hn::Not(a.v)}; }
TPC_INLINE bool any(SimdMask a) { return !hn::AllFalse(RealTag(), a.v); }

TPC_INLINE int countLanes(SimdMask a) { return static_cast<int>(hn::CountTrue(RealTag(), a.v)); }
TPC_INLINE unsigned laneBits(SimdMask a) {
  std::uint64_t bits = 0;
  hn::StoreMaskBits(RealTag(), a.v, reinterpret_cast<std::uint8_t*>(&bits));
  return static_cast<unsigned>(bits);
}

TPC_INLINE SimdReal operator+(SimdReal a, SimdReal b) { return hn::Add(a.v, b.v); }
TPC_INLINE SimdReal operator-(SimdReal a, SimdReal b) { return hn::Sub(a.v, b.v); }
TPC_INLINE SimdReal operator*(SimdReal a, SimdReal b) { return hn::Mul(a.v, b.v); }
TPC_INLINE SimdReal operator/(SimdReal a, SimdReal b) { return hn::Div(a.v, b.v); }
TPC_INLINE SimdReal operator-(SimdReal a) { return hn::Neg(a.v); }
TPC_INLINE SimdMask operator<(SimdReal a, SimdReal b) { return {hn::Lt(a.v, b.v)}; }
TPC_INLINE SimdMask operator>(SimdReal a, SimdReal b) { return {hn::Gt(a.v, b.v)}; }
TPC_INLINE SimdReal fma(SimdReal a, SimdReal b, SimdReal c) { return hn::MulAdd(a.v, b.v, c.v); }
TPC_INLINE SimdReal sqrt(SimdReal a) { return hn::Sqrt(a.v); }
TPC_INLINE SimdReal abs(SimdReal a) { return hn::Abs(a.v); }
TPC_INLINE SimdReal min(SimdReal a, SimdReal b) { return hn::Min(a.v, b.v); }
TPC_INLINE SimdReal max(SimdReal a, SimdReal b) { return hn::Max(a.v, b.v); }
TPC_INLINE SimdReal select(SimdMask mask, SimdReal yes, SimdReal no) { return hn::IfThenElse(mask.v, yes.v, no.v); }

TPC_INLINE SimdInt operator+(SimdInt a, SimdInt b) { return hn::Add(a.v, b.v); }
TPC_INLINE SimdInt operator-(SimdInt a, SimdInt b) { return hn::Sub(a.v, b.v); }
TPC_INLINE SimdInt operator*(SimdInt a, SimdInt b) { return hn::Mul(a.v, b.v); }
TPC_INLINE SimdInt operator&(SimdInt a, SimdInt b) { return hn::And(a.v, b.v); }
TPC_INLINE SimdInt operator|(SimdInt a, SimdInt b) { return hn::Or(a.v, b.v); }
TPC_INLINE SimdInt operator<<(SimdInt a, int bits) { return hn::ShiftLeftSame(a.v, bits); }
TPC_INLINE SimdInt operator>>(SimdInt a, int bits) { return hn::ShiftRightSame(a.v, bits); }
TPC_INLINE SimdMask operator<(SimdInt a, SimdInt b) { return {hn::RebindMask(RealTag(), hn::Lt(a.v, b.v))}; }
TPC_INLINE SimdMask operator>(SimdInt a, SimdInt b) { return b < a; }
TPC_INLINE SimdMask operator==(SimdInt a, SimdInt b) { return {hn::RebindMask(RealTag(), hn::Eq(a.v, b.v))}; }
TPC_INLINE SimdMask operator!=(SimdInt a, SimdInt b) { return !(a == b); }
TPC_INLINE SimdInt min(SimdInt a, SimdInt b) { return hn::Min(a.v, b.v); }
TPC_INLINE SimdInt max(SimdInt a, SimdInt b) { return hn::Max(a.v, b.v); }

TPC_INLINE SimdReal toReal(SimdInt a) { return hn::ConvertTo(RealTag(), a.v); }
TPC_INLINE SimdInt truncate(SimdReal a) { return hn::ConvertTo(IntTag(), a.v); }
TPC_INLINE SimdInt bitsOf(SimdReal a) { return hn::BitCast(IntTag(), a.v); }
TPC_INLINE SimdInt select(SimdMask mask, SimdInt yes, SimdInt no) {
  return bitsOf(select(mask, SimdReal(hn::BitCast(RealTag(), yes.v)), SimdReal(hn::BitCast(RealTag(), no.v))));
}

/// A vector's lanes in memory, where scalar code reaches them.
struct Spilled {
  alignas(64) int lane[kSimdWidth];
  TPC_INLINE explicit Spilled(SimdInt value) {
    hn::Store(value.v, IntTag(), lane);
    // Loads from here are cheaper than the shuffles and extractions that the compiler would put in their place.
    asm("" : "+m"(lane));
  }
};

TPC_INLINE float laneOf(const SimdReal& value, int lane) { return value.v.raw[lane]; }
TPC_INLINE void setLane(SimdReal& target, int lane, float value) { target.v.raw[lane] = value; }
TPC_INLINE int laneOf(const SimdInt& value, int lane) {
  int one = 0;
  std::memcpy(&one, reinterpret_cast<const char*>(&value) + lane * sizeof one, sizeof one);
  return one;
}
TPC_INLINE void setLane(SimdInt& target, int lane, int value) {
  std::memcpy(reinterpret_cast<char*>(&target) + lane * sizeof value, &value, sizeof value);
}

TPC_INLINE void store(int* to, SimdInt value) { hn::StoreU(value.v, IntTag(), to); }
template <class Tag>
TPC_INLINE hn::Vec<Tag> loadEach(Tag tag, const int* base, const int* index) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    using Four = int __attribute__((vector_size(16)));
    return {reinterpret_cast<decltype(hn::Vec<Tag>::raw)>(
        Four{base[index[0]], base[index[1]], base[index[2]], base[index[3]]})};
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, loadEach(half, base, index + hn::MaxLanes(half)), loadEach(half, base, index));
  }
}

/// Plain loads: the gather instruction is microcoded on AMD's processors.
TPC_INLINE SimdInt gather(const int* base, SimdInt index) { return loadEach(IntTag(), base, Spilled(index).lane); }

TPC_INLINE void scatter(int* base, SimdInt index, SimdInt value, SimdMask mask) {
  const Spilled at(select(mask, index, SimdInt(-1)));
  const Spilled values(value);
  TPC_UNROLL
  for (int lane = 0; lane < kSimdWidth; ++lane) {
    if (at.lane[lane] >= 0) base[at.lane[lane]] = values.lane[lane];
  }
}

/// The records of lanes 0, 4, 8, ... of `index`, side by side.
template <class Tag, class Record>
TPC_INLINE hn::Vec<Tag> loadEveryFourth(Tag tag, const Record* base, const int* index) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::Load(tag, reinterpret_cast<const float*>(base + *index));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, loadEveryFourth(half, base, index + hn::MaxLanes(half)),
                       loadEveryFourth(half, base, index));
  }
}

/// One load a lane and a transposition: several times faster than four gathers.
template <class Record>
TPC_INLINE Quad<SimdReal> gatherQuad(const Record* base, SimdInt index) {
  static_assert(sizeof(Record) == 16 && alignof(Record) == 16);
  const RealTag tag;
  const Spilled at(index);
  const auto r0 = loadEveryFourth(tag, base, at.lane);
  const auto r1 = loadEveryFourth(tag, base, at.lane + 1);
  const auto r2 = loadEveryFourth(tag, base, at.lane + 2);
  const auto r3 = loadEveryFourth(tag, base, at.lane + 3);
  const auto ab02 = hn::InterleaveLower(tag, r0, r2);
  const auto ab13 = hn::InterleaveLower(tag, r1, r3);
  const auto cd02 = hn::InterleaveUpper(tag, r0, r2);
  const auto cd13 = hn::InterleaveUpper(tag, r1, r3);
  return {hn::InterleaveLower(tag, ab02, ab13), hn::InterleaveUpper(tag, ab02, ab13),
          hn::InterleaveLower(tag, cd02, cd13), hn::InterleaveUpper(tag, cd02, cd13)};
}

}  // namespace tpctrack::kernels
