// The lane type. A kernel is a template over Real, which is float (one lane, here) or a vector (simd.hpp). Both give
// the same bits in every lane, provided that no lane's result is made to depend on any().
#pragma once

#include "tracker/lanes/prefetch.hpp"

namespace tpctrack::kernels {

/// The widest vector. Every array is padded by twice this.
enum : int { kMaxLanes = 16 };

template <class Real>
struct Lanes : Real::Family {};

template <>
struct Lanes<float> {
  using Real = float;
  using Int = int;
  using Mask = bool;
  enum : int { kWidth = 1 };
  /// A vector's lanes in memory, where scalar code reaches them.
  struct Spilled {
    int lane[1];
    TPC_INLINE explicit Spilled(int value) : lane{value} {}
  };
  static TPC_INLINE int iota() { return 0; }
  static TPC_INLINE float load(const float* from) { return *from; }
  static TPC_INLINE int load(const int* from) { return *from; }
  static TPC_INLINE int load(const unsigned char* from) { return *from; }
};

template <class Real>
using Int = typename Lanes<Real>::Int;
template <class Real>
using Mask = typename Lanes<Real>::Mask;

/// Real, where a reference to it must not be deduced from: OpenCL would take the address space for a part of the type.
template <class Real>
using Plain = typename Lanes<Real>::Real;

/// Four values that lie together in memory, and so cost one load a lane.
template <class Value>
struct Four {
  Value values[4];

  TPC_INLINE const Value& operator[](int index) const { return values[index]; }
};

TPC_INLINE float select(bool mask, float yes, float no) { return mask ? yes : no; }
TPC_INLINE int select(bool mask, int yes, int no) { return mask ? yes : no; }
TPC_INLINE int allOnesWhere(bool mask) { return mask ? -1 : 0; }
TPC_INLINE float zeroUnless(bool mask, float value) { return mask ? value : 0.0F; }
TPC_INLINE int zeroUnless(bool mask, int value) { return mask ? value : 0; }
// As x86's vector instructions, these give their second argument when either is NaN.
TPC_INLINE float min(float a, float b) { return a < b ? a : b; }
TPC_INLINE float max(float a, float b) { return a > b ? a : b; }
TPC_INLINE int wrappingDifference(int a, int b) {
  return static_cast<int>(static_cast<unsigned>(a) - static_cast<unsigned>(b));
}
TPC_INLINE int min(int a, int b) { return a < b ? a : b; }
TPC_INLINE int max(int a, int b) { return a > b ? a : b; }
/// Bits may be shifted out.
TPC_INLINE int shiftedLeft(int a, int bits) { return static_cast<int>(static_cast<unsigned>(a) << bits); }
TPC_INLINE int shiftEachRight(int a, int bits) { return a >> bits; }
TPC_INLINE bool any(bool mask) { return mask; }
TPC_INLINE unsigned laneBits(bool mask) { return mask ? 1 : 0; }
TPC_INLINE int countLanes(bool mask) { return mask ? 1 : 0; }
TPC_INLINE float toReal(int a) { return static_cast<float>(a); }
TPC_INLINE float realOf(int bits) { return __builtin_bit_cast(float, bits); }
/// The argument must fit an int: what happens otherwise differs between back ends.
TPC_INLINE int truncate(float a) { return static_cast<int>(a); }

/// Each argument is a pair of 16-bit numbers. Differences wrap round, and `scale` is in units of 2^-15.
TPC_INLINE int pairDistanceSquared(int a, int b, int scale) {
  const auto scaled = [&](int shift) {
    const int difference = static_cast<short>(wrappingDifference(a >> shift, b >> shift));
    return (difference * static_cast<short>(scale >> shift) + (1 << 14)) >> 15;
  };
  return scaled(0) * scaled(0) + scaled(16) * scaled(16);
}

/// Whether each of two such pairs' differences is at most its part of `reach`.
TPC_INLINE bool pairIsWithin(int a, int b, int reach) {
  const auto isWithin = [&](int shift) {
    const int difference = static_cast<short>(wrappingDifference(a >> shift, b >> shift));
    return difference <= static_cast<short>(reach >> shift) && -difference <= static_cast<short>(reach >> shift);
  };
  return isWithin(0) && isWithin(16);
}

TPC_INLINE float laneOf(float value, int /*lane*/) { return value; }
TPC_INLINE int laneOf(int value, int /*lane*/) { return value; }
TPC_INLINE void setLane(float& target, int /*lane*/, float value) { target = value; }
TPC_INLINE void setLane(int& target, int /*lane*/, int value) { target = value; }

TPC_INLINE void store(int* to, int value) { *to = value; }
/// Touches only the first `count` elements, which may be more than the lanes. Word may be narrower than an int.
template <class Word>
TPC_INLINE void storeFirst(int count, Word* to, int value) {
  if (count > 0) *to = static_cast<Word>(value);
}
/// Stores the chosen lanes side by side. A vector may spoil up to its width after them.
TPC_INLINE void storeWhere(bool mask, int* to, int value) {
  if (mask) *to = value;
}
/// The same, at the end of a list that a chunk's threads share.
TPC_INLINE void appendWhere(bool mask, int* list, int& count, int value) {
  if (mask) list[chunkAdd(count, 1)] = value;
}
/// Each lane's sum of itself and the lanes below.
TPC_INLINE int runningSum(int value) { return value; }
TPC_INLINE int reversed(int value) { return value; }
TPC_INLINE int lastLaneEverywhere(int value) { return value; }
TPC_INLINE int sumOfLanes(int value) { return value; }
TPC_INLINE int gather(const int* base, int index) { return base[index]; }
TPC_INLINE float gather(const float* base, int index) { return base[index]; }
template <class Word, class Value>
TPC_INLINE void scatter(Word* base, int index, Value value, bool mask) {
  if (mask) base[index] = value;
}
/// base[index] and the three after it.
TPC_INLINE Four<int> gatherFour(const int* base, int index) {
  return {{base[index], base[index + 1], base[index + 2], base[index + 3]}};
}
TPC_INLINE Four<float> gatherFour(const float* base, int index) {
  return {{base[index], base[index + 1], base[index + 2], base[index + 3]}};
}
/// Record is any 16 bytes, aligned to 16, which a device then stores at once.
template <class Record>
TPC_INLINE void scatterRecord(Record* base, int index, const Four<float>& words, bool mask) {
  if (mask) base[index] = __builtin_bit_cast(Record, Four<float>{words});
}
/// Record is any 8 bytes.
template <class Record>
TPC_INLINE void scatterSmallRecord(Record* base, int index, float first, float second, bool mask) {
  struct Two {
    float first;
    float second;
  };
  if (mask) base[index] = __builtin_bit_cast(Record, Two{first, second});
}
template <class Word, class Value>
TPC_INLINE void scatterFour(Word* base, int index, const Four<Value>& values, bool mask) {
  if (!mask) return;
  TPC_UNROLL
  for (int k = 0; k < 4; ++k) base[index + k] = values[k];
}

// These two give a record's words as floats, whatever they hold. The function that calls them lies beside the record,
// and gives the words their names and types.

/// Record is any 16 bytes, aligned to 16.
template <class Record>
TPC_INLINE Four<float> gatherRecord(const Record* base, int index) {
  static_assert(sizeof(Record) == 16 && alignof(Record) == 16);
  return __builtin_bit_cast(Four<float>, base[index]);
}
/// Record is any 8 bytes. The last two words mean nothing: for them, vectors read the next record.
template <class Record>
TPC_INLINE Four<float> gatherSmallRecord(const Record* base, int index) {
  struct Two {
    float first;
    float second;
  };
  const Two words = __builtin_bit_cast(Two, base[index]);
  return {{words.first, words.second, 0, 0}};
}

/// `index` is 0 to 3.
template <class Integer>
TPC_INLINE Integer pickOfFour(const Four<Integer>& four, Integer index) {
  return select(index > 1, select(index > 2, four[3], four[2]), select(index > 0, four[1], four[0]));
}

template <class Real>
TPC_INLINE Int<Real> bitWhere(Mask<Real> mask, int bit) {
  return zeroUnless(mask, Int<Real>(bit));
}
/// Touches only the first `count` elements. The other lanes are 0.
template <class Real, class Word>
TPC_INLINE Int<Real> loadFirst(int count, const Word* from) {
  if (count >= Lanes<Real>::kWidth) return Lanes<Real>::load(from);
  int words[Lanes<Real>::kWidth] = {};
  for (int i = 0; i < count; ++i) words[i] = from[i];
  return Lanes<Real>::load(words);
}
template <class Real>
TPC_INLINE Int<Real> countWhere(Mask<Real> mask, Int<Real> counter) {
  // A vector's mask is all ones already.
  return counter - allOnesWhere(mask);
}

}  // namespace tpctrack::kernels
