// Propagates a track and its covariance along the helix. `curvatureScale` is the curvature, in 1/cm and positive to the
// left, of a track with qOverPt = 1/GeV where it now is. Arcs are lengths in the x-y plane.
#pragma once

#include "tracker/math/track_state.hpp"

namespace tpctrack::kernels {

/// A piece of helix, seen from its start. Each length stays finite as the curvature goes to 0.
template <class Real>
struct HelixStep {
  Real arc;
  /// sin(turn) / curvature
  Real ahead;
  /// (1 - cos(turn)) / curvature
  Real left;
  /// (1 - cos(turn)) / curvature^2
  Real halfChordSquared;
  /// (arc - ahead) / curvature
  Real lag;
};

/// Offsets from a circle oscillate: u'' = -curvature^2 u + d(curvature). z follows the change in path length.
template <Coupling Form, class Real>
TPC_INLINE void propagateCovariance(TrackState<Real>& track, const HelixStep<Real>& step, Plain<Real> curvatureScale) {
  const Real curvature = track.qOverPt * curvatureScale;
  const Real sinTurn = curvature * step.ahead;
  const Real cosTurn = fma(-curvature, step.left, Real(1.0F));
  const Real uByQ = step.halfChordSquared * curvatureScale;
  const Real phiByU = -(curvature * sinTurn);
  const Real phiByQ = step.ahead * curvatureScale;
  const Real zByU = -(track.tanLambda * sinTurn);
  const Real zByPhi = -(track.tanLambda * step.left);
  const Real zByQ = -(track.tanLambda * step.lag) * curvatureScale;

  const auto newU = [&](Real u, Real phi, Real q) { return fma(cosTurn, u, fma(step.ahead, phi, uByQ * q)); };
  const auto newPhi = [&](Real u, Real phi, Real q) { return fma(phiByU, u, fma(cosTurn, phi, phiByQ * q)); };
  const auto newZ = [&](const auto& of) {
    if constexpr (Form == kSeparate) {
      return fma(step.arc, of(kTanLambda), of(kZ));
    } else {
      return fma(zByU, of(kU), fma(zByPhi, of(kPhi), fma(step.arc, of(kTanLambda), fma(zByQ, of(kQOverPt), of(kZ)))));
    }
  };
  Real u[kParameters];
  Real z[kParameters];
  Real phi[kParameters];
  TPC_UNROLL
  for (int j = 0; j < kParameters; ++j) {
    if (areCoupled(Form, kZ, j)) z[j] = newZ([&track, j](int i) { return track.cov(i, j); });
    if (!areCoupled(Form, kU, j)) continue;
    u[j] = newU(track.cov(kU, j), track.cov(kPhi, j), track.cov(kQOverPt, j));
    phi[j] = newPhi(track.cov(kU, j), track.cov(kPhi, j), track.cov(kQOverPt, j));
  }
  track.cov(kU, kU) = newU(u[kU], u[kPhi], u[kQOverPt]);
  track.cov(kPhi, kU) = newU(phi[kU], phi[kPhi], phi[kQOverPt]);
  track.cov(kPhi, kPhi) = newPhi(phi[kU], phi[kPhi], phi[kQOverPt]);
  track.cov(kU, kQOverPt) = u[kQOverPt];
  track.cov(kPhi, kQOverPt) = phi[kQOverPt];
  track.cov(kZ, kZ) = newZ([&](int i) { return z[i]; });
  track.cov(kZ, kTanLambda) = z[kTanLambda];
  if constexpr (Form == kCoupled) {
    track.cov(kZ, kU) = newU(z[kU], z[kPhi], z[kQOverPt]);
    track.cov(kZ, kPhi) = newPhi(z[kU], z[kPhi], z[kQOverPt]);
    track.cov(kZ, kQOverPt) = z[kQOverPt];
    track.cov(kU, kTanLambda) = u[kTanLambda];
    track.cov(kPhi, kTanLambda) = phi[kTanLambda];
  }
}

/// Moves tracks to the plane x, forward or back, by a turn of up to about a radian. Gives the lanes that were wanted
/// and meet the plane at |sinPhi| < maxSinPhi; the others stay where they are.
template <Coupling Form, class Real>
TPC_INLINE Mask<Real> propagateToPlane(TrackState<Real>& track, Real x, Mask<Real> wanted, Plain<Real> curvatureScale,
                                       float maxSinPhi, Plain<Real>& arc) {
  const Real curvature = track.qOverPt * curvatureScale;
  const Real wantedSin = fma(curvature, x - track.x, track.sinPhi);
  const Mask<Real> reached = wanted && abs(wantedSin) < maxSinPhi;
  x = select(reached, x, track.x);
  const Real dx = x - track.x;
  const Real sinPhi = select(reached, wantedSin, clamp(track.sinPhi, Real(-0.9999F), Real(0.9999F)));
  const Real absCos = sqrt(fma(-sinPhi, sinPhi, Real(1.0F)));
  const Real cosPhi = select(track.cosPhi < 0.0F, -absCos, absCos);
  const Real dy = dx * (track.sinPhi + sinPhi) / (track.cosPhi + cosPhi);

  HelixStep<Real> step;
  step.ahead = fma(dx, track.cosPhi, dy * track.sinPhi);
  step.left = fma(dy, track.cosPhi, -(dx * track.sinPhi));
  step.halfChordSquared = fma(dx, dx, dy * dy) * 0.5F;
  // turn / sin(turn) = 1 + v * series(v), with v = 1 - cos(turn).
  const Real v = curvature * step.left;
  const Real series = fma(v, fma(v, fma(v, Real(8.0F / 315), Real(2.0F / 35)), Real(2.0F / 15)), Real(1.0F / 3));
  step.lag = step.ahead * step.left * series;
  step.arc = arc = fma(step.lag, curvature, step.ahead);

  propagateCovariance<Form>(track, step, curvatureScale);
  track.x = x;
  track.y = track.y + dy;
  track.z = fma(arc, track.tanLambda, track.z);
  track.sinPhi = sinPhi;
  track.cosPhi = cosPhi;
  return reached;
}

/// Moves tracks by any arc.
template <Coupling Form, class Real>
TPC_INLINE void propagateByArc(TrackState<Real>& track, Real arc, Plain<Real> curvatureScale) {
  const Real halfTurn = track.qOverPt * curvatureScale * arc * 0.5F;
  const SinCos<Real> halfWay = sinCos(halfTurn);
  const Mask<Real> slight = abs(halfTurn) < 0.05F;
  const Real radius = arc * 0.5F / select(slight, Real(1.0F), halfTurn);
  const Real chord =
      select(slight, arc * fma(square(halfTurn), Real(-1.0F / 6), Real(1.0F)), radius * halfWay.sin * 2.0F);

  HelixStep<Real> step;
  step.arc = arc;
  step.ahead = chord * halfWay.cos;
  step.left = chord * halfWay.sin;
  step.halfChordSquared = square(chord) * 0.5F;
  step.lag = select(slight, square(arc) * halfTurn * (1.0F / 3), (arc - step.ahead) * radius);

  propagateCovariance<Form>(track, step, curvatureScale);
  track.x = track.x + fma(step.ahead, track.cosPhi, -(step.left * track.sinPhi));
  track.y = track.y + fma(step.ahead, track.sinPhi, step.left * track.cosPhi);
  track.z = fma(arc, track.tanLambda, track.z);
  const SinCos<Real> back{halfWay.sin * halfWay.cos * -2.0F, fma(square(halfWay.sin), Real(-2.0F), Real(1.0F))};
  rotateFrame(track.cosPhi, track.sinPhi, back);
}

template <class Real>
struct Approach {
  /// Within half a turn, either way.
  Real arc;
  /// How far to the track's left the point lies.
  Real miss;
};

/// Where a circle comes closest to a point, which lies `ahead` and `left` of its start.
template <class Real>
TPC_INLINE Approach<Real> closestApproach(Real ahead, Real left, Real curvature) {
  const Real sinLike = curvature * ahead;
  const Real cosLike = fma(-curvature, left, Real(1.0F));
  return {select(abs(curvature) < 1e-9F, ahead, arcTangent(sinLike, cosLike) / curvature),
          (left + left - curvature * fma(ahead, ahead, left * left)) /
              (sqrt(fma(sinLike, sinLike, cosLike * cosLike)) + 1.0F)};
}

template <class Real>
TPC_INLINE Approach<Real> closestApproach(const TrackState<Real>& track, Real x, Real y, Plain<Real> curvatureScale) {
  Real ahead = x - track.x;
  Real left = y - track.y;
  rotateFrame(ahead, left, SinCos<Real>{track.sinPhi, track.cosPhi});
  return closestApproach(ahead, left, track.qOverPt * curvatureScale);
}

/// The arc after which a track that heads inward comes to a radius. Gives the lanes that do; the others' arc is 0.
template <class Real>
TPC_INLINE Mask<Real> arcInwardTo(const TrackState<Real>& track, float radius, Plain<Real> curvatureScale,
                                  Plain<Real>& arc) {
  const Real curvature = track.qOverPt * curvatureScale;
  // Where the z axis lies, seen from the track.
  const Real ahead = -fma(track.x, track.cosPhi, track.y * track.sinPhi);
  const Real left = fma(track.x, track.sinPhi, -(track.y * track.cosPhi));
  const Real excess = fma(track.x, track.x, fma(track.y, track.y, Real(-square(radius))));
  // A quadratic equation for tangent = 2 tan(turn / 2) / curvature, which stays finite as the curvature goes to 0.
  const Real leading = fma(fma(excess * 0.25F, curvature, -left), curvature, Real(1.0F));
  const Real discriminant = fma(ahead, ahead, -(leading * excess));
  // A track that has just come to this radius may lie inside it by a rounding error.
  constexpr float kRounding = 1e-3F;
  const Mask<Real> reached = ahead > 0.0F && excess > -kRounding * square(radius) && discriminant > 0.0F;
  const Real tangent = excess / (ahead + sqrt(max(discriminant, Real(0.0F))));
  const Real tanHalfTurn = tangent * curvature * 0.5F;
  const Mask<Real> slight = abs(tanHalfTurn) < 0.1F;
  Real share = fma(square(tanHalfTurn), fma(square(tanHalfTurn), Real(0.2F), Real(-1.0F / 3)), Real(1.0F));
  if (any(reached && !slight)) share = select(slight, share, arcTangent(tanHalfTurn, Real(1.0F)) / tanHalfTurn);
  arc = select(reached, tangent * share, Real(0.0F));
  return reached;
}

}  // namespace tpctrack::kernels
