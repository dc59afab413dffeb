// From the filter's state to the parameters that are published.
#pragma once

#include "gpu/api/records.hpp"
#include "gpu/math/compatibility.hpp"

namespace tpctrack::kernels {

/// `alpha` is the angle of the state's frame.
TPC_DEVICE TrackParameters planeParameters(TrackState<float> track, float alpha, float bend) {
  if (track.cosPhi < 0) {
    turnFrame(track, {0.0F, -1.0F});
    alpha += TPC_PI;
  }
  // An offset u meets the plane x a little further along the track, where z and phi have moved on.
  const float arcByU = track.sinPhi / track.cosPhi;
  const float byU[kParameters] = {1 / track.cosPhi, track.tanLambda * arcByU, track.qOverPt * bend * track.sinPhi, 0,
                                  0};
  const float byOwn[kParameters] = {0, 1, track.cosPhi, 1, 1};
  TrackParameters plane{alpha, track.x, track.y, track.z, track.sinPhi, track.tanLambda, track.qOverPt, {}};
  TPC_UNROLL
  for (int i = 0; i < kParameters; ++i) {
    TPC_UNROLL
    for (int j = 0; j <= i; ++j) {
      plane.covariance[packed(i, j)] = byU[i] * fma(byU[j], track.cov(kU, kU), byOwn[j] * track.cov(kU, j)) +
                                       byOwn[i] * fma(byU[j], track.cov(i, kU), byOwn[j] * track.cov(i, j));
    }
  }
  return plane;
}

TPC_DEVICE bool isSound(const TrackParameters& plane) {
  return isFinite(abs(plane.x) + abs(plane.y) + abs(plane.z) + abs(plane.tanLambda) + abs(plane.qOverPt)) &&
         abs(plane.sinPhi) < 1 && isPositiveDefinite(plane.covariance);
}

}  // namespace tpctrack::kernels
