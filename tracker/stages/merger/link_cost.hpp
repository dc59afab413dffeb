// Whether two segment ends lie on one helix. One test serves for a gap within a slice, a slice's border, the central
// electrode, the turn of a looper, and a flight out through a wall and back.
#pragma once

#include "tracker/math/compatibility.hpp"
#include "tracker/stages/merger/segment_ends.hpp"

namespace tpctrack::kernels {

/// `thickness` is in radiation lengths, and `energyLoss` in GeV; both are 0 in lanes that meet no wall.
template <class Real>
TPC_INLINE void addWall(const Material& wall, Real thickness, Real energyLoss, TrackState<Real>& track) {
  const MaterialAtDip<Real> atDip(wall, track.tanLambda);
  const Velocity<Real> velocity(track, wall, atDip);
  addScattering<kSeparate>(track, velocity, atDip, thickness);
  Real& variance = track.cov(kQOverPt, kQOverPt);
  variance = variance + square(min(velocity.momentumLoss(energyLoss, atDip), Real(kMaxMomentumLoss)) * track.qOverPt);
}

template <class Real>
struct LinkCost {
  Mask<Real> matches;
  /// -2 ln(likelihood), up to a constant, and a penalty for the gap.
  Real cost;
};

/// The end `precise` is propagated to `other`.
template <class Real>
TPC_DEVICE LinkCost<Real> linkCost(const SegmentEnds& ends, const Material& wall, Int<Real> precise, Int<Real> other) {
  const Geometry& geometry = *ends.geometry;
  const TrackModel& model = *ends.model;
  const Settings::Link& cuts = *ends.cuts;
  const SegmentData* segments = ends.segments.data();
  const auto stateOf = [&](Int<Real> end) TPC_LAMBDA {
    return gatherState<Real>(segments->end[0],
                             segmentOfEnd(end) * wordsOf<SegmentData>() + whichEnd(end) * kStateWords);
  };
  const Int<Real> fromSlice = gather(&segments->slice, segmentOfEnd(precise) * wordsOf<SegmentData>());
  const Int<Real> toSlice = gather(&segments->slice, segmentOfEnd(other) * wordsOf<SegmentData>());
  TrackState<Real> a = stateOf(precise);
  TrackState<Real> b = stateOf(other);
  const Mask<Real> turnsBack = whichEnd(precise) == whichEnd(other);
  const Mask<Real> throughWall =
      turnsBack && facesWall(geometry, a, cuts.wallMargin) && facesWall(geometry, b, cuts.wallMargin);
  const auto ofWall = [&](float inner, float outer) {
    return select(throughWall, select(whichEnd(precise) == kInnerEnd, Real(inner), Real(outer)), Real(0.0F));
  };
  const Real thickness = ofWall(cuts.innerWall.thickness, cuts.outerWall.thickness);
  const Real wallLoss = ofWall(cuts.innerWall.energyLoss, cuts.outerWall.energyLoss);
  rotateFrame(a, rotationBetween<Real>(geometry, fromSlice, toSlice));
  reverse(b);

  // In the gas a looper leaves no clusters only while it runs along the rows.
  const Real arc = ends.arcBetween(a, b);
  const Real turn = (arc - cuts.maxGap * cuts.turnGapShare) * abs(a.qOverPt * model.curvatureScale);
  const Mask<Real> tooFar = arc > ends.longestGap() && !(turnsBack && turn < cuts.maxTurnAngle);
  Mask<Real> inReach = arc > -cuts.maxOverlap && (!tooFar || throughWall);

  const Real startZ = a.z;

  // Which way the particle flew is not known yet, so its loss of energy counts as an error.
  const MaterialAtDip<Real> gas(model.gas, a.tanLambda);
  const Velocity<Real> velocity(a, model.gas, gas);
  a.cov(kQOverPt, kQOverPt) = a.cov(kQOverPt, kQOverPt) + square(velocity.momentumLoss(arc, gas) * a.qOverPt);
  addWall(wall, thickness, wallLoss, a);
  // Over a long arc the field's pull on the dip changes sign, so only the mean of the two ends' curvatures counts.
  propagateByArc<kCoupled>(a, arc, (ends.fieldAt(a).curvatureScale + ends.fieldAt(b).curvatureScale) * 0.5F);
  addSpreadScattering<kSeparate>(a, velocity, gas, arc);
  addWall(wall, thickness, wallLoss, a);
  a.cov(kZ, kZ) =
      select(onOneSide(geometry, fromSlice, toSlice), a.cov(kZ, kZ), a.cov(kZ, kZ) + square(cuts.electrodeSigmaZ));

  if (model.isTimeKnown == 0) {
    // Some time joins two sides' ends that head for the electrode, if it can lie anywhere in the gap between them.
    const Mask<Real> isMirrored = SegmentEnds::areMirrored(startZ, b.z);
    const Real toward = select(startZ < 0.0F, -a.tanLambda, a.tanLambda);
    const Mask<Real> leaves =
        toward < 0.0F && square(toward) > a.cov(kTanLambda, kTanLambda) * square(cuts.tanLambdaSigmas);
    inReach = inReach && !(isMirrored && (leaves || throughWall));
    a.z = select(isMirrored, ends.layout->window.mirrored(startZ), a.z);
    a.cov(kZ, kZ) = select(isMirrored, fma(square(a.tanLambda * arc), Real(1.0F / 3), a.cov(kZ, kZ)), a.cov(kZ, kZ));
  }

  const Mask<Real> aligned = fma(a.cosPhi, b.cosPhi, a.sinPhi * b.sinPhi) > cuts.minAlignment;
  Real residual[kParameters] = {fma(b.y - a.y, a.cosPhi, (a.x - b.x) * a.sinPhi), b.z - a.z,
                                fma(b.sinPhi, a.cosPhi, -b.cosPhi * a.sinPhi), b.tanLambda - a.tanLambda,
                                b.qOverPt - a.qOverPt};
  TPC_UNROLL
  for (int i = 0; i < kCovariances; ++i) {
    a.covariance[i] = (a.covariance[i] + b.covariance[i]) * square(cuts.errorScale);
  }
  const Compatibility<Real> match = compatibilityOf<Real>(a.covariance, residual);
  // Merged clusters and hard scatters give residuals the tails of Student's distribution.
  Real cost =
      roughLog(match.chi2 / cuts.tailDegrees + 1.0F) * (cuts.tailDegrees + toReal(kParameters)) + match.logDeterminant;
  // What counts is how well the curvatures are known, in any field. Their unit, in 1/cm, is that of 1/GeV in 0.5 T.
  constexpr float kUnitCurvature = 0.0015F;
  if (model.measuresMomentum()) cost = cost + roughLog(square(model.curvatureScale / kUnitCurvature));
  return {inReach && aligned && match.positiveDefinite &&
              match.chi2 < select(turnsBack, Real(cuts.maxTurnChi2), Real(cuts.maxChi2)) &&
              cost < select(throughWall, Real(cuts.maxWallCost), Real(cuts.maxCost)),
          // Otherwise two long segments would link past a short one between them, whose ends are vaguer.
          select(turnsBack, cost, fma(max(arc, Real(0.0F)), Real(cuts.gapPenalty), cost))};
}

}  // namespace tpctrack::kernels
