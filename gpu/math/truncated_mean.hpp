// The mean of the lowest part of some positive values, without sorting them.
#pragma once

#include "gpu/math/functions.hpp"

namespace tpctrack::kernels {

/// Values are binned by their leading bits, 16 bins to a factor of two, from a quarter of a typical value to four
/// times it. The bin in which the cut falls counts in part.
class TruncatedMean {
 public:
  TPC_INLINE explicit TruncatedMean(float typical) : lowestBin_(binOf(typical) - kBins / 2), sum_{}, count_{} {}

  TPC_INLINE void add(float value) {
    const int bin = clamp(binOf(value) - lowestBin_, 0, kBins - 1);
    sum_[bin] += value;
    ++count_[bin];
    ++values_;
  }

  /// 0 if there are no values.
  [[nodiscard]] TPC_INLINE float ofLowest(float fraction) const {
    const float wanted = fraction * toReal(values_);
    float left = wanted;
    float sum = 0;
    for (int bin = 0; bin < kBins && left > 0; ++bin) {
      const float count = toReal(count_[bin]);
      sum += count > left ? sum_[bin] * (left / count) : sum_[bin];
      left -= count;
    }
    return values_ > 0 ? sum / wanted : 0;
  }

 private:
  enum : int { kBins = 64 };
  static TPC_INLINE int binOf(float value) { return bitsOf(abs(value)) >> 19; }

  int lowestBin_;
  int values_ = 0;
  float sum_[kBins];
  int count_[kBins];
};

}  // namespace tpctrack::kernels
