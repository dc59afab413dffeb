// Adding a measurement to a track.
#pragma once

#include "gpu/math/track_state.hpp"

namespace tpctrack::kernels {

/// How a track meets the plane of constant x that it stands on.
template <class Real>
struct Crossing {
  /// dy/du at constant x
  Real yByU;
  /// dy/dx and dz/dx
  Real slopeY;
  Real slopeZ;

  Crossing() = default;
  TPC_INLINE explicit Crossing(const TrackState<Real>& track)
      : yByU(Real(1.0F) / track.cosPhi), slopeY(track.sinPhi * yByU), slopeZ(track.tanLambda * yByU) {}
  [[nodiscard]] TPC_INLINE Real zByU(const TrackState<Real>& track) const { return track.tanLambda * slopeY; }
};

template <class Real>
struct PairYz {
  Real y;
  Real z;
};

/// The variances of a cluster's distance from the track, on its plane.
template <Coupling Form, class Real>
TPC_INLINE PairYz<Real> residualVariance(const TrackState<Real>& track, const Crossing<Real>& crossing,
                                         PairYz<Real> cluster) {
  const Real k = crossing.zByU(track);
  Real zByK = k * track.cov(kU, kU);
  if constexpr (Form == kCoupled) zByK = fma(track.cov(kU, kZ), Real(2.0F), zByK);
  return {fma(square(crossing.yByU), track.cov(kU, kU), cluster.y), fma(k, zByK, track.cov(kZ, kZ) + cluster.z)};
}

/// One scalar measurement of the parameter Which, whose covariance with each parameter is `with`. It counts if `used`
/// is 1, and not if it is 0. Adds to `shift`, and gives the chi2.
template <Coupling Form, int Which, class Real>
TPC_INLINE Real filterOne(TrackState<Real>& track, const Plain<Real> (&with)[kParameters], Real residual, Real variance,
                          Real used, Plain<Real> (&shift)[kParameters]) {
  const Real weight = used / variance;
  TPC_UNROLL
  for (int i = 0; i < kParameters; ++i) {
    if (!areCoupled(Form, Which, i)) continue;
    const Real gain = with[i] * weight;
    shift[i] = fma(gain, residual, shift[i]);
    TPC_UNROLL
    for (int j = 0; j <= i; ++j) {
      if (areCoupled(Form, i, j)) track.cov(i, j) = fma(-gain, with[j], track.cov(i, j));
    }
  }
  return square(residual) * weight;
}

template <class Real>
TPC_INLINE void applyShift(TrackState<Real>& track, const Plain<Real> (&shift)[kParameters]) {
  track.x = fma(-track.sinPhi, shift[kU], track.x);
  track.y = fma(track.cosPhi, shift[kU], track.y);
  track.z = track.z + shift[kZ];
  track.tanLambda = track.tanLambda + shift[kTanLambda];
  track.qOverPt = track.qOverPt + shift[kQOverPt];
  // Turns by the series for a small angle; one Newton step keeps the direction a unit vector.
  const Real turn = clamp(shift[kPhi], Real(-0.5F), Real(0.5F));
  turnFrame(track.cosPhi, track.sinPhi, SinCos<Real>{-turn, fma(square(turn), Real(-0.5F), Real(1.0F))});
  const Real scale = fma(fma(track.cosPhi, track.cosPhi, square(track.sinPhi)), Real(-0.5F), Real(1.5F));
  track.cosPhi = track.cosPhi * scale;
  track.sinPhi = track.sinPhi * scale;
}

/// Adds a cluster that lies `residual` from the track on its plane. Gives the chi2 of the prediction, with 2 degrees of
/// freedom.
template <Coupling Form, class Real>
TPC_INLINE Real filter(TrackState<Real>& track, const Crossing<Real>& crossing, PairYz<Real> residual,
                       PairYz<Real> variance, Real used) {
  Real shift[kParameters];
  Real with[kParameters];
  TPC_UNROLL
  for (int i = 0; i < kParameters; ++i) {
    shift[i] = 0.0F;
    if (areCoupled(Form, kU, i)) with[i] = track.cov(kU, i);
  }
  const Real chi2Y = filterOne<Form, kU>(track, with, residual.y * track.cosPhi,
                                         fma(variance.y, square(track.cosPhi), with[kU]), used, shift);
  const Real k = crossing.zByU(track);
  TPC_UNROLL
  for (int i = 0; i < kParameters; ++i) {
    if (Form == kCoupled) {
      with[i] = fma(k, track.cov(kU, i), track.cov(kZ, i));
    } else {
      with[i] = areCoupled(Form, kZ, i) ? track.cov(kZ, i) : k * track.cov(kU, i);
    }
  }
  const Real chi2Z = filterOne<Form, kZ>(track, with, residual.z - fma(k, shift[kU], shift[kZ]),
                                         fma(k, with[kU], with[kZ]) + variance.z, used, shift);
  applyShift(track, shift);
  return chi2Y + chi2Z;
}

/// Adds a measurement of tanLambda or qOverPt that lies `residual` from the track's. Past kneeChi2 its error is taken
/// to be larger.
template <int Which>
TPC_INLINE void constrain(TrackState<float>& track, float residual, float variance, float kneeChi2) {
  float shift[kParameters] = {};
  float with[kParameters];
  TPC_UNROLL
  for (int i = 0; i < kParameters; ++i) with[i] = track.cov(Which, i);
  filterOne<kCoupled, Which>(track, with, residual, max(with[Which] + variance, square(residual) / kneeChi2), 1.0F,
                             shift);
  applyShift(track, shift);
}

}  // namespace tpctrack::kernels
