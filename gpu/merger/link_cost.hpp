// Whether two segment ends lie on one helix. One test serves for a gap within a slice, a slice's border, the central
// electrode, the turn of a looper, and a flight out through a wall and back.
#pragma once

#include "gpu/math/compatibility.hpp"
#include "gpu/math/transport.hpp"
#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernels {

TPC_INLINE const TrackState<float>& stateOfEnd(const Workspace& w, int end) { return w.segments[end / 2].end[end % 2]; }
TPC_INLINE int sliceOfEnd(const Workspace& w, int end) { return w.segments[end / 2].slice; }

/// Far enough for the work on the ends between to hide the wait.
enum : int { kEndsAhead = 12 };

TPC_INLINE void warmEnd(const Workspace& w, int end) {
  if (!w.outgrowsCache()) return;
  warm(&stateOfEnd(w, end));
  warmLine(&w.segments[end / 2].slice);
}

/// Whether a track's circle is small enough to bring it back to the rows after it has left them.
TPC_INLINE bool curls(const Geometry& geometry, float curvature) {
  return abs(curvature) * geometry.place[geometry.rows - 1].x * 0.75F > 1;
}

/// Whether an end is about to leave the rows, inward or outward.
TPC_INLINE bool facesWall(const Geometry& geometry, const TrackState<float>& end, float margin) {
  return end.cosPhi < 0 ? end.x < geometry.place[0].x + margin : end.x > geometry.place[geometry.rows - 1].x - margin;
}

/// cm. Ends this near a wall may belong to a track that left through it.
#define TPC_WALL_MARGIN 8.0F

/// The longest arc between two ends of a track that goes on the same way. A dead slice makes for longer ones.
TPC_INLINE float longestGap(const Workspace& w) { return w.settings.link.maxGap * toReal(w.geometry->linkReach); }

/// The arc from `from` to where it passes `to`, forward unless they overlap.
TPC_INLINE float arcBetween(const Workspace& w, const TrackState<float>& from, const TrackState<float>& to) {
  const float arc = closestApproach(from, to.x, to.y, w.bend).arc;
  const float curvature = from.qOverPt * w.bend;
  return arc < -w.settings.link.maxOverlap && curls(*w.geometry, curvature) ? arc + 2 * TPC_PI / abs(curvature) : arc;
}

/// Whether an end heads back to where collisions happen. Two such tracks often lie on one helix by chance.
TPC_INLINE bool pointsAtCollisions(const Workspace& w, const TrackState<float>& end, int slice) {
  const Geometry& geometry = *w.geometry;
  const StoredTurn& frame = geometry.frame[sectorOf(geometry, slice)];
  float beamX = geometry.beamX;
  float beamY = geometry.beamY;
  turnFrame(beamX, beamY, SinCos<float>{frame.sin, frame.cos});
  const Approach approach = closestApproach(end, beamX, beamY, w.bend);
  return end.cosPhi < 0 && abs(approach.miss) < w.settings.link.originRadius &&
         abs(fma(approach.arc, end.tanLambda, end.z)) < w.settings.link.originZ;
}

TPC_INLINE void addWall(const Workspace& w, const Settings::Wall& wall, TrackState<float>& track) {
  Material material = w.fitMaterial;
  material.scattering = square(0.0136F) * wall.thickness;
  material.energyLoss = wall.energyLoss;
  material.maxInverseBetaSquared = 1 / square(w.settings.link.wallMinBeta);
  const MaterialAtDip<float> atDip(material, track.tanLambda);
  const Slowness<float> slowness(track, material, atDip);
  addScattering<kSeparate>(track, slowness, atDip, 1.0F);
  track.cov(kQOverPt, kQOverPt) += square(min(slowness.momentumLoss(1.0F, material), 0.5F) * track.qOverPt);
}

/// -2 ln(likelihood) of the link, up to a constant; false if the ends do not match. `precise` is carried to `other`.
TPC_DEVICE bool linkCost(const Workspace& w, int precise, int other, float& cost) {
  const Geometry& geometry = *w.geometry;
  const Settings::Link& cuts = w.settings.link;
  TrackState<float> a = stateOfEnd(w, precise);
  TrackState<float> b = stateOfEnd(w, other);
  const bool turnsBack = precise % 2 == other % 2;
  const bool throughWall =
      turnsBack && facesWall(geometry, a, TPC_WALL_MARGIN) && facesWall(geometry, b, TPC_WALL_MARGIN);
  const Settings::Wall& wall = precise % 2 == kInnerEnd ? cuts.innerWall : cuts.outerWall;
  turnFrame(a, turnBetween<float>(geometry, sliceOfEnd(w, precise), sliceOfEnd(w, other)));
  reverse(b);

  // In the gas a looper leaves no clusters only while it runs along the rows, which is for less than a third of a turn.
  const float arc = arcBetween(w, a, b);
  const bool tooFar = arc > longestGap(w) && !(turnsBack && (arc - cuts.maxGap / 4) * abs(a.qOverPt * w.bend) < 2);
  if (!(arc > -cuts.maxOverlap) || (tooFar && !throughWall)) return false;

  // Which way the particle flew is not known yet, so its loss of energy counts as an error.
  const MaterialAtDip<float> gas(w.followMaterial, a.tanLambda);
  const Slowness<float> slowness(a, w.followMaterial, gas);
  a.cov(kQOverPt, kQOverPt) += square(slowness.momentumLoss(arc, w.followMaterial) * a.qOverPt);
  if (throughWall) addWall(w, wall, a);
  advance<kCoupled>(a, arc, w.bend);
  addSpreadScattering<kSeparate>(a, slowness, gas, arc);
  if (throughWall) addWall(w, wall, a);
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
  // Merged clusters and hard scatters give residuals the tails of Student's distribution.
  cost = (cuts.tailDegrees + 5) * roughLog(1 + match.chi2 / cuts.tailDegrees) + match.logDeterminant;
  // What counts is how well the curvatures are known, in any field: the unit is that of 1/GeV in 0.5 T.
  if (w.bend != 0) cost += roughLog(square(w.bend / 0.0015F));
  return match.positiveDefinite && match.chi2 < (turnsBack ? cuts.maxTurnChi2 : cuts.maxChi2) &&
         cost < (throughWall ? cuts.maxWallCost : cuts.maxCost);
}

}  // namespace tpctrack::kernels
