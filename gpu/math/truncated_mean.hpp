// The mean of the lowest part of some positive values, without sorting them.
#pragma once

#include "gpu/math/functions.hpp"

namespace tpctrack::kernels {

/// Values are binned by their leading bits, 8 bins to a factor of two, to a factor of 16 either side of a typical
/// value. The bin in which the cut falls counts in part.
class TruncatedMean {
 public:
  TPC_INLINE explicit TruncatedMean(float typical) : lowestBin_(binOf(typical) - kBins / 2), sum_{}, count_{} {}

  TPC_INLINE void add(float value) {
    const int bin = clamp(binOf(value) - lowestBin_, 0, kBins - 1);
    sum_[bin] += value;
    ++count_[bin];
  }

  /// 0 if there are no values.
  [[nodiscard]] TPC_INLINE float ofLowest(float fraction) const {
    int values = 0;
    for (const int count : count_) values += count;
    const float wanted = fraction * toReal(values);
    float left = wanted;
    float sum = 0;
    for (int bin = 0; bin < kBins && left > 0; ++bin) {
      const float count = toReal(count_[bin]);
      // A bin is 9% wide, so its lowest values are 4.5% below its mean.
      const float part = count > left ? left / count : 1;
      sum += sum_[bin] * part * fma(part - 1, 0.045F, 1.0F);
      left -= count;
    }
    return values > 0 ? sum / wanted : 0;
  }

 private:
  enum : int { kBins = 64 };
  static TPC_INLINE int binOf(float value) { return bitsOf(abs(value)) >> 20; }

  int lowestBin_;

  float sum_[kBins];
  int count_[kBins];
};

}  // namespace tpctrack::kernels
