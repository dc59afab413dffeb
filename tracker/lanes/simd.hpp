// The lane types for CPUs with vectors, over Highway's for the instruction set that this file is compiled for.
#pragma once

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "tracker/lanes/lanes.hpp"

namespace tpctrack::kernels {

namespace hn = hwy::HWY_NAMESPACE;

/// For each choice among eight lanes, their numbers in four bits each, from the lowest up.
inline constexpr std::array<int, 256> kChosenFirst = [] {
  std::array<int, 256> table{};
  for (unsigned lanes = 0; lanes < table.size(); ++lanes) {
    for (int lane = 7; lane >= 0; --lane) {
      if ((lanes >> lane & 1U) != 0) table[lanes] = table[lanes] << 4 | lane;
    }
  }
  return table;
}();

/// The instructions that gather and scatter beat plain loads and stores from Intel's Sapphire Rapids on, which is its
/// first with both these extensions. AMD's are microcoded, and Intel's earlier ones are slowed by the mitigation of
/// Gather Data Sampling.
#ifdef TPC_PLAIN_GATHERS
inline constexpr bool kGathersFast = false;
#else
inline const bool kGathersFast =
    (__builtin_cpu_init(),
     __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("gfni"));
#endif

/// The operations are friends rather than templates, so that a number converts to a vector in their arguments.
template <int Width>
struct Simd {
  using RealTag = hn::FixedTag<float, Width>;
  using IntTag = hn::RebindToSigned<RealTag>;
  enum : int { kWidth = Width };

  struct Mask {
    hn::Mask<RealTag> v;
  };

  struct Int {
    hn::Vec<IntTag> v;
    Int() = default;
    TPC_INLINE Int(hn::Vec<IntTag> vector) : v(vector) {}
    TPC_INLINE Int(int value) : v(hn::Set(IntTag(), value)) {}
  };

  struct Real {
    using Family = Simd;
    hn::Vec<RealTag> v;
    Real() = default;
    TPC_INLINE Real(hn::Vec<RealTag> vector) : v(vector) {}
    TPC_INLINE Real(float value) : v(hn::Set(RealTag(), value)) {}
  };

  struct Spilled {
    alignas(sizeof(int) * Width) int lane[Width];
    TPC_INLINE explicit Spilled(Int value) {
      if constexpr (Width == 16) {
        // Intel's processors cannot forward the upper half of a 64-byte store to a narrower load.
        const hn::Half<IntTag> half;
        hn::Store(hn::LowerHalf(half, value.v), half, lane);
        hn::Store(hn::UpperHalf(half, value.v), half, lane + Width / 2);
      } else {
        hn::Store(value.v, IntTag(), lane);
      }
      // Loads from here are cheaper than the shuffles and extractions that the compiler would use instead.
      asm("" : "+m"(lane));
    }
  };

  static TPC_INLINE Int iota() { return hn::Iota(IntTag(), 0); }
  static TPC_INLINE Real load(const float* from) { return hn::LoadU(RealTag(), from); }
  static TPC_INLINE Int load(const int* from) { return hn::LoadU(IntTag(), from); }
  static TPC_INLINE Int load(const unsigned char* from) {
    return hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<std::uint8_t, IntTag>(), from));
  }

  friend TPC_INLINE Mask operator&&(Mask a, Mask b) { return {hn::And(a.v, b.v)}; }
  friend TPC_INLINE Mask operator||(Mask a, Mask b) { return {hn::Or(a.v, b.v)}; }
  friend TPC_INLINE Mask operator!(Mask a) { return {hn::Not(a.v)}; }
  friend TPC_INLINE bool any(Mask a) { return !hn::AllFalse(RealTag(), a.v); }

  friend TPC_INLINE int countLanes(Mask a) { return static_cast<int>(hn::CountTrue(RealTag(), a.v)); }
  friend TPC_INLINE unsigned laneBits(Mask a) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(RealTag(), a.v, reinterpret_cast<std::uint8_t*>(&bits));
    return static_cast<unsigned>(bits);
  }

  friend TPC_INLINE Real operator+(Real a, Real b) { return hn::Add(a.v, b.v); }
  friend TPC_INLINE Real operator-(Real a, Real b) { return hn::Sub(a.v, b.v); }
  friend TPC_INLINE Real operator*(Real a, Real b) { return hn::Mul(a.v, b.v); }
  friend TPC_INLINE Real operator/(Real a, Real b) { return hn::Div(a.v, b.v); }
  /// In this form the compiler folds it into a fused multiply-add.
  friend TPC_INLINE Real operator-(Real a) { return hn::Vec<RealTag>{-a.v.raw}; }
  friend TPC_INLINE Mask operator<(Real a, Real b) { return {hn::Lt(a.v, b.v)}; }
  friend TPC_INLINE Mask operator>(Real a, Real b) { return {hn::Gt(a.v, b.v)}; }
  friend TPC_INLINE Real fma(Real a, Real b, Real c) { return hn::MulAdd(a.v, b.v, c.v); }
  friend TPC_INLINE Real sqrt(Real a) { return hn::Sqrt(a.v); }
  friend TPC_INLINE Real abs(Real a) { return hn::Abs(a.v); }
  friend TPC_INLINE Real min(Real a, Real b) { return hn::Min(a.v, b.v); }
  friend TPC_INLINE Real max(Real a, Real b) { return hn::Max(a.v, b.v); }
  friend TPC_INLINE Real select(Mask mask, Real yes, Real no) { return hn::IfThenElse(mask.v, yes.v, no.v); }

  friend TPC_INLINE Int operator+(Int a, Int b) { return hn::Add(a.v, b.v); }
  friend TPC_INLINE Int operator-(Int a, Int b) { return hn::Sub(a.v, b.v); }
  friend TPC_INLINE Int operator*(Int a, Int b) { return hn::Mul(a.v, b.v); }
  friend TPC_INLINE Int operator&(Int a, Int b) { return hn::And(a.v, b.v); }
  friend TPC_INLINE Int operator|(Int a, Int b) { return hn::Or(a.v, b.v); }
  friend TPC_INLINE Int operator<<(Int a, int bits) { return hn::ShiftLeftSame(a.v, bits); }
  friend TPC_INLINE Int operator>>(Int a, int bits) { return hn::ShiftRightSame(a.v, bits); }
  friend TPC_INLINE Int shiftedLeft(Int a, int bits) { return a << bits; }
  friend TPC_INLINE Int shiftEachRight(Int a, Int bits) { return hn::Shr(a.v, bits.v); }
  friend TPC_INLINE Mask operator<(Int a, Int b) { return {hn::RebindMask(RealTag(), hn::Lt(a.v, b.v))}; }
  friend TPC_INLINE Mask operator>(Int a, Int b) { return b < a; }
  friend TPC_INLINE Mask operator==(Int a, Int b) { return {hn::RebindMask(RealTag(), hn::Eq(a.v, b.v))}; }
  friend TPC_INLINE Mask operator!=(Int a, Int b) { return !(a == b); }
  friend TPC_INLINE Int wrappingDifference(Int a, Int b) { return a - b; }
  friend TPC_INLINE Int min(Int a, Int b) { return hn::Min(a.v, b.v); }
  friend TPC_INLINE Int max(Int a, Int b) { return hn::Max(a.v, b.v); }
  friend TPC_INLINE Int unsignedMax(Int a, Int b) {
    const hn::RebindToUnsigned<IntTag> tag;
    return hn::BitCast(IntTag(), hn::Max(hn::BitCast(tag, a.v), hn::BitCast(tag, b.v)));
  }

  friend TPC_INLINE Real toReal(Int a) { return hn::ConvertTo(RealTag(), a.v); }
  /// Highway's conversion spends five more instructions on values that do not fit.
  friend TPC_INLINE Int truncate(Real a) {
    using Whole [[gnu::vector_size(sizeof(int) * Width)]] = int;
    return hn::Vec<IntTag>{reinterpret_cast<decltype(hn::Vec<IntTag>::raw)>(__builtin_convertvector(a.v.raw, Whole))};
  }
  friend TPC_INLINE Int bitsOf(Real a) { return hn::BitCast(IntTag(), a.v); }
  friend TPC_INLINE Real realOf(Int bits) { return hn::BitCast(RealTag(), bits.v); }
  friend TPC_INLINE Int select(Mask mask, Int yes, Int no) { return bitsOf(select(mask, realOf(yes), realOf(no))); }

  /// These are cheaper than a select.
  friend TPC_INLINE Int allOnesWhere(Mask mask) { return bitsOf(Real(hn::VecFromMask(RealTag(), mask.v))); }
  friend TPC_INLINE Real zeroUnless(Mask mask, Real value) { return hn::IfThenElseZero(mask.v, value.v); }
  friend TPC_INLINE Int zeroUnless(Mask mask, Int value) { return bitsOf(zeroUnless(mask, realOf(value))); }

  friend TPC_INLINE Int pairDistanceSquared(Int a, Int b, Int scale) {
    const hn::Repartition<std::int16_t, IntTag> halves;
    const auto scaled =
        hn::MulFixedPoint15(hn::Sub(hn::BitCast(halves, a.v), hn::BitCast(halves, b.v)), hn::BitCast(halves, scale.v));
    auto odd = hn::Zero(IntTag());
    const auto even = hn::ReorderWidenMulAccumulate(IntTag(), scaled, scaled, hn::Zero(IntTag()), odd);
    return hn::RearrangeToOddPlusEven(even, odd);
  }

  friend TPC_INLINE Mask pairIsWithin(Int a, Int b, Int reach) {
    const hn::Repartition<std::int16_t, IntTag> halves;
    const hn::RebindToUnsigned<decltype(halves)> sizes;
    // As unsigned numbers, so that half the range counts as far.
    const auto size = hn::BitCast(sizes, hn::Abs(hn::Sub(hn::BitCast(halves, a.v), hn::BitCast(halves, b.v))));
    const auto excess = hn::SaturatedSub(size, hn::BitCast(sizes, reach.v));
    return Int(hn::BitCast(IntTag(), excess)) == 0;
  }

  friend TPC_INLINE float laneOf(const Real& value, int lane) { return value.v.raw[lane]; }
  friend TPC_INLINE void setLane(Real& target, int lane, float value) { target.v.raw[lane] = value; }
  friend TPC_INLINE int laneOf(const Int& value, int lane) {
    int one = 0;
    std::memcpy(&one, reinterpret_cast<const char*>(&value) + lane * sizeof one, sizeof one);
    return one;
  }
  friend TPC_INLINE void setLane(Int& target, int lane, int value) {
    std::memcpy(reinterpret_cast<char*>(&target) + lane * sizeof value, &value, sizeof value);
  }

  friend TPC_INLINE void store(int* to, Int value) { hn::StoreU(value.v, IntTag(), to); }

  /// A masked store is slow, so only a list's last vector takes one.
  template <class Word>
  friend TPC_INLINE void storeFirst(int count, Word* to, Int value) {
    if constexpr (sizeof(Word) == 1) {
      const hn::Rebind<std::uint8_t, IntTag> bytes;
      if (count >= Width) return hn::StoreU(hn::DemoteTo(bytes, value.v), bytes, to);
      const Spilled values(value);
      for (int lane = 0; lane < count; ++lane) to[lane] = static_cast<Word>(values.lane[lane]);
    } else {
      if (count >= Width) return store(reinterpret_cast<int*>(to), value);
      hn::BlendedStore(value.v, hn::RebindMask(IntTag(), (iota() < count).v), IntTag(), reinterpret_cast<int*>(to));
    }
  }
  friend TPC_INLINE void storeWhere(Mask mask, int* to, Int value) {
    // Highway's compressing store is microcoded on AMD's processors, and for AVX2 it copies its table at each call.
    if constexpr (HWY_TARGET == HWY_AVX2) {
      const Int order = shiftEachRight(Int(kChosenFirst[laneBits(mask)]), iota() << 2) & (Width - 1);
      store(to, Int(hn::TableLookupLanes(value.v, hn::IndicesFromVec(IntTag(), order.v))));
    } else {
      store(to, Int(hn::Compress(value.v, hn::RebindMask(IntTag(), mask.v))));
    }
  }
  friend TPC_INLINE void appendWhere(Mask mask, int* list, int& count, Int value) {
    storeWhere(mask, list + chunkAdd(count, countLanes(mask)), value);
  }
  friend TPC_INLINE Int runningSum(Int value) {
    // These two shift within blocks of four lanes.
    value = value + hn::ShiftLeftLanes<1>(IntTag(), value.v);
    value = value + hn::ShiftLeftLanes<2>(IntTag(), value.v);
    TPC_UNROLL
    for (int step = 4; step < Width; step *= 2) {
      const auto below = hn::IndicesFromVec(IntTag(), (((iota() | 3) - step) & (Width - 1)).v);
      value = value + zeroUnless(iota() > step - 1, Int(hn::TableLookupLanes(value.v, below)));
    }
    return value;
  }
  friend TPC_INLINE Int reversed(Int value) { return hn::Reverse(IntTag(), value.v); }
  friend TPC_INLINE Int lastLaneEverywhere(Int value) {
    return hn::TableLookupLanes(value.v, hn::IndicesFromVec(IntTag(), Int(Width - 1).v));
  }
  friend TPC_INLINE int sumOfLanes(Int value) { return hn::GetLane(hn::SumOfLanes(IntTag(), value.v)); }

  // Highway promises no gather at a negative index, and has no scatter that takes a mask.

  friend TPC_INLINE Int gather(const int* base, Int index) {
    if constexpr (Width == 16) {
      if (kGathersFast) return hn::Vec<IntTag>{_mm512_i32gather_epi32(index.v.raw, base, sizeof(int))};
    }
    return loadEach(IntTag(), base, Spilled(index).lane);
  }
  friend TPC_INLINE Real gather(const float* base, Int index) {
    if constexpr (Width == 16) {
      if (kGathersFast) return hn::Vec<RealTag>{_mm512_i32gather_ps(index.v.raw, base, sizeof(float))};
    }
    return loadEach(RealTag(), base, Spilled(index).lane);
  }

  friend TPC_INLINE void scatter(int* base, Int index, Int value, Mask mask) {
    if constexpr (Width == 16) {
      if (kGathersFast) return _mm512_mask_i32scatter_epi32(base, mask.v.raw, index.v.raw, value.v.raw, sizeof(int));
    }
    const Spilled at(index);
    const Spilled values(value);
    forEachLane(mask, [&](int lane) { base[at.lane[lane]] = values.lane[lane]; });
  }

  friend TPC_INLINE void scatter(float* base, Int index, Real value, Mask mask) {
    const Spilled at(index);
    forEachLane(mask, [&](int lane) { base[at.lane[lane]] = laneOf(value, lane); });
  }

  /// One load a lane and a transposition: several times faster than four gathers.
  template <class Record>
  friend TPC_INLINE Four<Real> gatherRecord(const Record* base, Int index) {
    static_assert(sizeof(Record) == 16 && alignof(Record) == 16);
    // An address can scale an index by 4 but not by 16, so the rest is done for all lanes at once.
    return loadFours(reinterpret_cast<const float*>(base), index << 2);
  }

  template <class Record>
  friend TPC_INLINE Four<Real> gatherSmallRecord(const Record* base, Int index) {
    static_assert(sizeof(Record) == 8);
    return loadFours(reinterpret_cast<const float*>(base), index << 1);
  }

  friend TPC_INLINE Four<Real> gatherFour(const float* base, Int index) { return loadFours(base, index); }
  friend TPC_INLINE Four<Int> gatherFour(const int* base, Int index) {
    const Four<Real> four = loadFours(reinterpret_cast<const float*>(base), index);
    return {bitsOf(four[0]), bitsOf(four[1]), bitsOf(four[2]), bitsOf(four[3])};
  }

  template <class Record>
  friend TPC_INLINE void scatterRecord(Record* base, Int index, const Four<Real>& words, Mask mask) {
    static_assert(sizeof(Record) == 16 && alignof(Record) == 16);
    scatterFour(reinterpret_cast<float*>(base), index << 2, words, mask);
  }
  template <class Record>
  friend TPC_INLINE void scatterSmallRecord(Record* base, Int index, Real first, Real second, Mask mask) {
    static_assert(sizeof(Record) == 8);
    const Spilled pairs[] = {Spilled(bitsOf(Real(hn::InterleaveLower(RealTag(), first.v, second.v)))),
                             Spilled(bitsOf(Real(hn::InterleaveUpper(RealTag(), first.v, second.v))))};
    const Spilled at(index);
    forEachLane(mask, [&](int lane) {
      std::memcpy(base + at.lane[lane], pairs[lane >> 1 & 1].lane + (lane & -4) + 2 * (lane & 1), sizeof(Record));
    });
  }

  friend TPC_INLINE void scatterFour(int* base, Int index, const Four<Int>& values, Mask mask) {
    scatterFour(reinterpret_cast<float*>(base), index,
                Four<Real>{realOf(values[0]), realOf(values[1]), realOf(values[2]), realOf(values[3])}, mask);
  }
  friend TPC_INLINE void scatterFour(float* base, Int index, const Four<Real>& values, Mask mask) {
    const Four<Real> rows = transposed(values);
    const Spilled byLane[] = {Spilled(bitsOf(rows[0])), Spilled(bitsOf(rows[1])), Spilled(bitsOf(rows[2])),
                              Spilled(bitsOf(rows[3]))};
    const Spilled at(index);
    forEachLane(mask, [&](int lane) {
      const hn::FixedTag<float, 4> four;
      hn::StoreU(hn::LoadU(four, reinterpret_cast<const float*>(byLane[lane & 3].lane) + (lane & -4)), four,
                 base + at.lane[lane]);
    });
  }

 private:
  template <class Visit>
  static TPC_INLINE void forEachLane(Mask mask, Visit visit) {
    unsigned lanes = laneBits(mask);
    if (lanes == (1U << Width) - 1) {
      TPC_UNROLL
      for (int lane = 0; lane < Width; ++lane) visit(lane);
      return;
    }
    for (; lanes != 0; lanes &= lanes - 1) visit(lowestBit(lanes));
  }

  template <class Tag>
  static TPC_INLINE hn::Vec<Tag> loadEach(Tag tag, const hn::TFromD<Tag>* base, const int* index) {
    if constexpr (hn::MaxLanes(Tag()) == 4) {
      using Four [[gnu::vector_size(16)]] = hn::TFromD<Tag>;
      return {reinterpret_cast<decltype(hn::Vec<Tag>::raw)>(
          Four{base[index[0]], base[index[1]], base[index[2]], base[index[3]]})};
    } else {
      const hn::Half<Tag> half;
      return hn::Combine(tag, loadEach(half, base, index + hn::MaxLanes(half)), loadEach(half, base, index));
    }
  }

  /// The four values from base[index] on, for lanes 0, 4, 8, ... of `index`, side by side.
  template <class Tag>
  static TPC_INLINE hn::Vec<Tag> loadEveryFourth(Tag tag, const float* base, const int* index) {
    if constexpr (hn::MaxLanes(Tag()) == 4) {
      return hn::LoadU(tag, base + *index);
    } else {
      const hn::Half<Tag> half;
      return hn::Combine(tag, loadEveryFourth(half, base, index + hn::MaxLanes(half)),
                         loadEveryFourth(half, base, index));
    }
  }

  /// Of each 4 by 4 block.
  static TPC_INLINE Four<Real> transposed(const Four<Real>& rows) {
    const RealTag tag;
    const auto ab02 = hn::InterleaveLower(tag, rows[0].v, rows[2].v);
    const auto ab13 = hn::InterleaveLower(tag, rows[1].v, rows[3].v);
    const auto cd02 = hn::InterleaveUpper(tag, rows[0].v, rows[2].v);
    const auto cd13 = hn::InterleaveUpper(tag, rows[1].v, rows[3].v);
    return {hn::InterleaveLower(tag, ab02, ab13), hn::InterleaveUpper(tag, ab02, ab13),
            hn::InterleaveLower(tag, cd02, cd13), hn::InterleaveUpper(tag, cd02, cd13)};
  }

  static TPC_INLINE Four<Real> loadFours(const float* base, Int index) {
    const RealTag tag;
    const Spilled at(index);
    return transposed({loadEveryFourth(tag, base, at.lane), loadEveryFourth(tag, base, at.lane + 1),
                       loadEveryFourth(tag, base, at.lane + 2), loadEveryFourth(tag, base, at.lane + 3)});
  }
};

}  // namespace tpctrack::kernels
