// Testing a covariance, and a residual against one.
#pragma once

#include "gpu/math/track_state.hpp"

namespace tpctrack::kernels {

struct Compatibility {
  bool positiveDefinite;
  float chi2;
  float logDeterminant;
};

/// By Gaussian elimination, which overwrites both arguments.
TPC_DEVICE Compatibility compatibilityOf(float (&covariance)[kCovariances], float (&residual)[kParameters]) {
  Compatibility result{true, 0, 0};
  TPC_UNROLL
  for (int k = 0; k < kParameters; ++k) {
    const float pivot = covariance[packed(k, k)];
    if (!(pivot > 0 && isFinite(pivot))) return {false, 0, 0};
    const float inverse = 1 / pivot;
    result.chi2 = fma(square(residual[k]), inverse, result.chi2);
    result.logDeterminant += roughLog(pivot);
    TPC_UNROLL
    for (int i = k + 1; i < kParameters; ++i) {
      const float factor = covariance[packed(i, k)] * inverse;
      residual[i] = fma(-factor, residual[k], residual[i]);
      TPC_UNROLL
      for (int j = k + 1; j <= i; ++j) {
        covariance[packed(i, j)] = fma(-factor, covariance[packed(j, k)], covariance[packed(i, j)]);
      }
    }
  }
  return result;
}

TPC_DEVICE bool isPositiveDefinite(const float (&covariance)[kCovariances]) {
  float copy[kCovariances];
  for (int i = 0; i < kCovariances; ++i) copy[i] = covariance[i];
  float none[kParameters] = {};
  return compatibilityOf(copy, none).positiveDefinite;
}

}  // namespace tpctrack::kernels
