// Whether two segment ends lie on one helix. One test serves for a gap within a slice, a slice's border, the central
// electrode, the turn of a looper, and a flight out through a wall and back.
#pragma once

#include "gpu/math/compatibility.hpp"
#include "gpu/math/transport.hpp"
#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernel {

TPC_INLINE const TrackState<float>& stateOfEnd(const Workspace& w, int end) { return w.segments[end / 2].end[end % 2]; }
TPC_INLINE int sliceOfEnd(const Workspace& w, int end) { return w.segments[end / 2].slice; }

/// Whether a track's circle is small enough to bring it back to the rows after it has left them.
TPC_INLINE bool curls(const Geometry& geometry, float curvature) {
  return abs(curvature) * geometry.place[geometry.rows - 1].x * 0.75F > 1;
}

/// Whether an end is about to leave the rows, inward or outward.
TPC_INLINE bool facesWall(const Geometry& geometry, const TrackState<float>& end, float margin) {
  return end.cosPhi < 0 ? end.x < geometry.place[0].x + margin : end.x > geometry.place[geometry.rows - 1].x - margin;
}

/// The arc from `from` to where it passes `to`; a curling track takes as many turns as z asks for.
TPC_INLINE float arcBetween(const Workspace& w, const TrackState<float>& from, const TrackState<float>& to) {
  const float arc = closestApproach(from, to.x, to.y, w.bend).arc;
  const float curvature = from.qOverPt * w.bend;
  if (!curls(*w.geometry, curvature)) return arc;
  const float period = 2 * TPC_PI / abs(curvature);
  const float forward = arc < -w.settings.link.maxOverlap ? arc + period : arc;
  const float pitch = from.tanLambda * period;
  // A flat looper's z cannot count turns.
  if (abs(pitch) < 2) return forward;
  const float turns = (to.z - fma(forward, from.tanLambda, from.z)) / pitch;
  return fma(toReal(truncate(clamp(turns + 0.5F, 0.0F, toReal(w.settings.link.maxTurns)))), period, forward);
}

TPC_INLINE void addWall(const Workspace& w, TrackState<float>& track, const Kinematics<float>& kinematics) {
  const Settings::Link& cuts = w.settings.link;
  Material wall = w.fitMaterial;
  wall.scattering = square(0.0136F) * cuts.wallThickness;
  wall.energyLoss = cuts.wallLoss;
  addScattering<false>(track, kinematics, 1.0F, wall);
  track.cov(kQOverPt, kQOverPt) += square(min(momentumLoss(kinematics, 1.0F, wall), 0.5F) * track.qOverPt);
}

/// -2 ln(likelihood) of the link, up to a constant; false if the ends do not match. `precise` is carried to `other`.
TPC_DEVICE bool linkCost(const Workspace& w, int precise, int other, float& cost) {
  const Geometry& geometry = *w.geometry;
  const Settings::Link& cuts = w.settings.link;
  constexpr float kWallMargin = 8;
  TrackState<float> a = stateOfEnd(w, precise);
  TrackState<float> b = stateOfEnd(w, other);
  const bool throughWall = facesWall(geometry, a, kWallMargin) && facesWall(geometry, b, kWallMargin);
  turnFrame(a, turnBetween<float>(geometry, sliceOfEnd(w, precise), sliceOfEnd(w, other)));
  reverse(b);

  const float arc = arcBetween(w, a, b);
  if (!(arc > -cuts.maxOverlap) || (arc > cuts.maxGap && !curls(geometry, a.qOverPt * w.bend))) return false;
  // Which way the particle flew is not known yet, so its loss of energy counts as an error.
  const Kinematics<float> kinematics = kinematicsOf(a, w.followMaterial);
  a.cov(kQOverPt, kQOverPt) += square(momentumLoss(kinematics, arc, w.followMaterial) * a.qOverPt);
  if (throughWall) addWall(w, a, kinematics);
  advance(a, arc, w.bend);
  addScattering<true>(a, kinematics, arc, w.followMaterial);
  if (throughWall) addWall(w, a, kinematics);
  if ((sliceOfEnd(w, precise) < geometry.sectors) != (sliceOfEnd(w, other) < geometry.sectors)) {
    a.cov(kZ, kZ) += square(cuts.electrodeSigmaZ);
  }

  if (!(fma(a.cosPhi, b.cosPhi, a.sinPhi * b.sinPhi) > 0.5F)) return false;
  float residual[kParameters] = {fma(b.y - a.y, a.cosPhi, (a.x - b.x) * a.sinPhi), b.z - a.z,
                                 fma(b.sinPhi, a.cosPhi, -b.cosPhi * a.sinPhi), b.tanLambda - a.tanLambda,
                                 b.qOverPt - a.qOverPt};
  for (int i = 0; i < kCovariances; ++i)
    a.covariance[i] = (a.covariance[i] + b.covariance[i]) * square(cuts.errorScale);
  const Compatibility match = compatibilityOf(a.covariance, residual);
  cost = match.chi2 + match.logDeterminant;
  return match.positiveDefinite && match.chi2 < cuts.maxChi2 && cost < cuts.maxCost;
}

}  // namespace tpctrack::kernel
