// Improves the end of a short piece of track with what a longer piece knows.
#pragma once

#include "gpu/math/kalman.hpp"
#include "gpu/math/material.hpp"

namespace tpctrack::kernels {

/// `lender` is an end of the same track, about `length` away, that flies the other way.
TPC_DEVICE void borrowMomentum(TrackState<float>& end, TrackState<float> lender, float length, const Material& material,
                               float kneeChi2) {
  const MaterialAtDip<float> gas(material, lender.tanLambda);
  const Slowness<float> slowness(lender, material, gas);
  addScattering<kSeparate>(lender, slowness, gas, length);
  const float loss = slowness.momentumLoss(length, material) * lender.qOverPt;
  constrain<kQOverPt>(end, -lender.qOverPt - end.qOverPt, fma(loss, loss, lender.cov(kQOverPt, kQOverPt)), kneeChi2);
  constrain<kTanLambda>(end, -lender.tanLambda - end.tanLambda, lender.cov(kTanLambda, kTanLambda), kneeChi2);
}

/// The arc between two points of one leg, to within a half: enough to size errors by.
TPC_INLINE float roughLength(const TrackState<float>& a, const TrackState<float>& b) {
  return abs(a.x - b.x) + abs(a.y - b.y);
}

}  // namespace tpctrack::kernels
