// Scattering and energy loss, for the pion hypothesis.
#pragma once

#include "gpu/math/track_state.hpp"

namespace tpctrack::kernel {

/// What one cm of path does to a particle with p = 1 GeV and beta = 1.
struct Material {
  /// Variance of the angle in a plane, rad^2.
  float scattering;
  /// GeV.
  float energyLoss;
  /// Variance of the relative change of momentum, as a multiple of the angle's.
  float straggling;
  float massSquared;
  /// A track that seems slower than this is an electron, which scatters and loses far less than such a pion would.
  float maxInverseBetaSquared;
  /// qOverPt^2 that is assumed, in 1/GeV^2, until the curvature is measured better than that.
  float unmeasuredQOverPtSquared;
};

template <class Real>
struct Kinematics {
  /// 1 + tanLambda^2
  Real secantSquared;
  Real secant;
  Real inverseBetaSquared;
  Real inversePBetaSquared;
};

template <class Real>
TPC_INLINE Kinematics<Real> kinematicsOf(const TrackState<Real>& track, const Material& material) {
  const Real secantSquared = fma(track.tanLambda, track.tanLambda, Real(1.0F));
  const Real doubt = min(track.cov(kQOverPt, kQOverPt), Real(material.unmeasuredQOverPtSquared));
  const Real inversePSquared = fma(track.qOverPt, track.qOverPt, doubt) / secantSquared;
  const Real inverseBetaSquared =
      min(fma(inversePSquared, Real(material.massSquared), Real(1.0F)), Real(material.maxInverseBetaSquared));
  return {secantSquared, sqrt(secantSquared), inverseBetaSquared, inversePSquared * inverseBetaSquared};
}

/// Adds the scattering of the arc just flown, spread evenly along it if Spread, or else all at its end.
template <bool Spread, class Real>
TPC_INLINE void addScattering(TrackState<Real>& track, const Kinematics<Real>& kinematics, Real arc,
                              const Material& material) {
  const Real angle = abs(arc) * (kinematics.secant * kinematics.inversePBetaSquared * material.scattering);
  const Real phi = angle * kinematics.secantSquared;
  const Real tanLambda = phi * kinematics.secantSquared;
  const Real qByDip = track.qOverPt * track.tanLambda;
  track.cov(kPhi, kPhi) = track.cov(kPhi, kPhi) + phi;
  track.cov(kTanLambda, kTanLambda) = track.cov(kTanLambda, kTanLambda) + tanLambda;
  track.cov(kTanLambda, kQOverPt) = fma(phi, qByDip, track.cov(kTanLambda, kQOverPt));
  track.cov(kQOverPt, kQOverPt) =
      fma(angle, fma(qByDip, qByDip, square(track.qOverPt) * material.straggling), track.cov(kQOverPt, kQOverPt));
  if constexpr (Spread) {
    const Real lever = arc * 0.5F;
    const Real leverSquared = square(arc) * (1.0F / 3);
    track.cov(kU, kU) = fma(phi, leverSquared, track.cov(kU, kU));
    track.cov(kU, kPhi) = fma(phi, lever, track.cov(kU, kPhi));
    track.cov(kZ, kZ) = fma(tanLambda, leverSquared, track.cov(kZ, kZ));
    track.cov(kZ, kTanLambda) = fma(tanLambda, lever, track.cov(kZ, kTanLambda));
    track.cov(kZ, kQOverPt) = fma(phi * qByDip, lever, track.cov(kZ, kQOverPt));
  }
}

/// The share of its momentum that a track loses along an arc; dE/dx goes as 1 / beta^2.
template <class Real>
TPC_INLINE Real momentumLoss(const Kinematics<Real>& kinematics, Real arc, const Material& material) {
  return arc * (kinematics.secant * kinematics.inverseBetaSquared * sqrt(kinematics.inversePBetaSquared) *
                material.energyLoss);
}

}  // namespace tpctrack::kernel
