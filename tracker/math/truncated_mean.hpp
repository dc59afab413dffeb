// The mean of the lowest part of some positive values, without sorting them.
#pragma once

#include "tracker/lanes/crew.hpp"
#include "tracker/math/functions.hpp"

namespace tpctrack::kernels {

/// Values are held to within a factor of 16 either side of a typical one. The cut is sought by halves among bins, 8 to
/// a factor of two, and the bin in which it falls counts in part. Each thread of a crew has some of the values.
template <class Real>
class TruncatedMean {
 public:
  enum : int { kMaxValues = 1024 };

  TPC_INLINE explicit TruncatedMean(float typical)
      : lowestBin_(clamp((bitsOf(abs(typical)) >> kFineBits) - kBins / 2, int{kLowestBin}, int{kHighestBin})),
        isZero_(typical == 0) {}

  /// All the crew's threads call it together. Values past the first kMaxValues, counted or not, are left out.
  TPC_INLINE void add(Real value, Mask<Real> counts) {
    if (held_ == kMaxValues / Crew::kThreads) return;
    const Real held = clamp(value, Real(realOf(startOf(0))), Real(realOf(startOf(kBins - 1))));
    store(bits_ + held_, select(counts, bitsOf(held), Int<Real>(startOf(kBins))));
    counted_ = countWhere<Real>(counts, counted_);
    held_ += L::kWidth;
  }

  /// 0 if there are no values, or the typical one is 0.
  [[nodiscard]] TPC_INLINE float ofLowest(float fraction) const {
    const int all = Crew::sum(sumOfLanes(counted_));
    if (all == 0 || isZero_) return 0;
    const float wanted = fraction * toReal(all);
    int cut = 0;
    int below = 0;
    int upToNext = all;
    for (int step = kBins / 2; step > 0; step /= 2) {
      const int count = countBelow(cut + step);
      const bool isShort = count <= truncate(wanted);
      cut += isShort ? step : 0;
      below = isShort ? count : below;
      upToNext = isShort ? upToNext : count;
    }
    // In fixed point, so that the order of the values leaves no trace.
    Int<Real> lower = 0;
    Int<Real> lowerOrIn = 0;
    for (int i = 0; i < held_; i += L::kWidth) {
      const Int<Real> bits = L::load(bits_ + i);
      const Int<Real> steps = truncate(realOf(bits) * stepsPerUnit());
      lower = lower + zeroUnless(bits < startOf(cut), steps);
      lowerOrIn = lowerOrIn + zeroUnless(bits < startOf(cut + 1), steps);
    }
    const int stepsBelow = Crew::sum(sumOfLanes(lower));
    const int stepsIn = Crew::sum(sumOfLanes(lowerOrIn)) - stepsBelow;
    // A bin is 9% wide, so its lowest values are 4.5% below its mean.
    const float part = (wanted - toReal(below)) / toReal(max(upToNext - below, 1));
    return fma(toReal(stepsIn), part * fma(part - 1, 0.045F, 1.0F), toReal(stepsBelow)) / wanted / stepsPerUnit();
  }

 private:
  using L = Lanes<Real>;
  /// The bins lie from about 1e-26 to 1e20, so that nothing overflows.
  enum : int { kBins = 64, kFineBits = 20, kStepsOfLowest = 4096, kLowestBin = 320, kHighestBin = 1480 };
  static_assert(long{kMaxValues} * (kStepsOfLowest << kBins / 8) < 1L << 31);

  /// As a float's bits.
  [[nodiscard]] TPC_INLINE int startOf(int bin) const { return (lowestBin_ + bin) << kFineBits; }
  [[nodiscard]] TPC_INLINE float stepsPerUnit() const { return toReal(kStepsOfLowest) / realOf(startOf(0)); }

  [[nodiscard]] TPC_INLINE int countBelow(int bin) const {
    Int<Real> count = 0;
    TPC_UNROLL_BY_FOUR
    for (int i = 0; i < held_; i += L::kWidth) count = countWhere<Real>(L::load(bits_ + i) < startOf(bin), count);
    return Crew::sum(sumOfLanes(count));
  }

  Int<Real> counted_ = 0;
  int lowestBin_;
  bool isZero_;
  int held_ = 0;
  /// A value that does not count lies above all the bins.
  int bits_[kMaxValues / Crew::kThreads];
};

}  // namespace tpctrack::kernels
