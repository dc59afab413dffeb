// The mean of the lowest part of some positive values, without sorting them.
#pragma once

#include "gpu/math/functions.hpp"

namespace tpctrack::kernels {

/// Values are binned by their leading bits, 8 bins to a factor of two, and held to within a factor of 16 either side of
/// a typical value. The bin in which the cut falls counts in part.
class TruncatedMean {
 public:
  TPC_INLINE explicit TruncatedMean(float typical)
      : lowestBin_(clamp((bitsOf(abs(typical)) >> kFineBits) - kBins / 2, 0, int{kHighestBin})),
        lowest_(lowestOf(0)),
        highest_(lowestOf(kBins - 1)),
        bins_{} {}

  TPC_INLINE void add(float value) {
    const auto bits = static_cast<unsigned>(bitsOf(clamp(value, lowest_, highest_)));
    bins_[(bits >> kFineBits) % kBins] += Key{1} << kCountShift | (bits & ((1U << kFineBits) - 1));
  }

  /// 0 if there are no values.
  [[nodiscard]] TPC_INLINE float ofLowest(float fraction) const {
    Key all = 0;
    for (const Key bin : bins_) all += bin;
    const float wanted = fraction * countOf(all);
    float left = wanted;
    float sum = 0;
    for (int bin = 0; bin < kBins && left > 0; ++bin) {
      const Key held = bins_[(lowestBin_ + bin) % kBins];
      if (held == 0) continue;
      const float count = countOf(held);
      const float widths =
          static_cast<float>(static_cast<long>(held & ((Key{1} << kCountShift) - 1))) * (1.0F / (1 << kFineBits));
      // A bin is 9% wide, so its lowest values are 4.5% below its mean.
      const float part = count > left ? left / count : 1;
      sum += fma(widths, lowestOf(bin + 1) - lowestOf(bin), count * lowestOf(bin)) * part * fma(part - 1, 0.045F, 1.0F);
      left -= count;
    }
    return all > 0 ? sum / wanted : 0;
  }

 private:
  /// The highest bin is at about 1e20, so that no sum overflows.
  enum : int { kBins = 64, kFineBits = 20, kCountShift = 42, kHighestBin = 1480 };

  [[nodiscard]] TPC_INLINE float lowestOf(int bin) const {
    return __builtin_bit_cast(float, (lowestBin_ + bin) << kFineBits);
  }
  static TPC_INLINE float countOf(Key held) { return toReal(static_cast<int>(held >> kCountShift)); }

  int lowestBin_;
  float lowest_;
  float highest_;
  /// A ring. Each holds a count, above the sum of its values' bits below the bin's, so that one addition serves both.
  Key bins_[kBins];
};

}  // namespace tpctrack::kernels
