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
    held_ += L::kWidth;
  }

  /// 0 if there are no values, or the typical one is 0.
  [[nodiscard]] TPC_INLINE float ofLowest(float fraction) const {
    const int all = countBelow(kBins);
    if (all == 0 || isZero_) return 0;
    const float wanted = fraction * toReal(all);
    int cut = 0;
    for (int step = kBins / 2; step > 0; step /= 2) cut += countBelow(cut + step) <= truncate(wanted) ? step : 0;
    const int below = countBelow(cut);
    const int stepsBelow = sumBelow(cut);
    // A bin is 9% wide, so its lowest values are 4.5% below its mean.
    const float part = (wanted - toReal(below)) / toReal(max(countBelow(cut + 1) - below, 1));
    return fma(toReal(sumBelow(cut + 1) - stepsBelow), part * fma(part - 1, 0.045F, 1.0F), toReal(stepsBelow)) /
           wanted / stepsPerUnit();
  }

 private:
  using L = Lanes<Real>;
  /// The bins lie from about 1e-26 to 1e20, so that nothing overflows.
  enum : int { kBins = 64, kFineBits = 20, kStepsOfLowest = 4096, kLowestBin = 320, kHighestBin = 1480 };
  static_assert(long{kMaxValues} * (kStepsOfLowest << kBins / 8) < 1L << 31);

  /// As a float's bits.
  [[nodiscard]] TPC_INLINE int startOf(int bin) const { return (lowestBin_ + bin) << kFineBits; }
  [[nodiscard]] TPC_INLINE float stepsPerUnit() const { return toReal(kStepsOfLowest) / realOf(startOf(0)); }

  template <class Amount>
  [[nodiscard]] TPC_INLINE int totalBelow(int bin, Amount amountOf) const {
    Int<Real> total = 0;
    for (int i = 0; i < held_; i += L::kWidth) {
      const Int<Real> bits = L::load(bits_ + i);
      total = total + select(bits < startOf(bin), amountOf(bits), Int<Real>(0));
    }
    return Crew::sum(sumOfLanes(total));
  }
  [[nodiscard]] TPC_INLINE int countBelow(int bin) const {
    return totalBelow(bin, [](Int<Real> /*bits*/) { return Int<Real>(1); });
  }
  /// In fixed point, so that the order of the values leaves no trace.
  [[nodiscard]] TPC_INLINE int sumBelow(int bin) const {
    return totalBelow(bin, [scale = stepsPerUnit()](Int<Real> bits) { return truncate(realOf(bits) * scale); });
  }

  int lowestBin_;
  bool isZero_;
  int held_ = 0;
  /// A value that does not count lies above all the bins.
  int bits_[kMaxValues / Crew::kThreads];
};

}  // namespace tpctrack::kernels
