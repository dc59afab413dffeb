// Takes each track from its first hit back to its closest approach to the beam line, through the gas and then the
// cylinders. It gets back the energy that it lost in each, and its errors grow by the scattering.
//
//   beam  x<---|----|------|---------|<--------o  first hit
//             cylinders            gas radius
#pragma once

#include "tracker/stages/merger/track_ends.hpp"

namespace tpctrack::kernels {

/// A vector of tracks that fly backward, each in the frame of its first hit.
template <class Real>
class WayToBeam {
 public:
  TrackState<Real> track;

  TPC_INLINE WayToBeam(const Geometry& geometry, const TrackModel& model, const TrackState<Real>& start,
                       const Particle<Real>& particle)
      : track(start), geometry_(geometry), model_(model), particle_(particle), isInGas_(Int<Real>(1) > 0) {
    // What seems too slow for a pion is an electron, here as in the fit.
    const Real inverseBetaSquared = fma(qOverPSquared(), square(particle.mass), Real(1.0F));
    const Mask<Real> isElectron = particle.mass < kKaonMass && inverseBetaSquared > model.gas.maxInverseBetaSquared;
    particle_.mass = select(isElectron, Real(kElectronMass), particle.mass);
  }

  /// Leaves the track in the global frame, flying forward. Gives its distance from the beam line, as Track::dcaXy.
  /// `cylinders` is for one radiation length.
  TPC_INLINE Real goAllTheWay(const Material& cylinders, Int<Real> slice) {
    leaveGas();
    passCylinders(cylinders);
    const SinCos<Real> frame = gatherRotations<Real>(geometry_.frame, sectorOf(geometry_, slice)).sinCos;
    rotateFrame(track, SinCos<Real>{-frame.sin, frame.cos});
    const Real miss = approach(geometry_.beamX, geometry_.beamY);
    reverse(track);
    return miss;
  }

 private:
  TPC_INLINE void leaveGas() {
    if (geometry_.gasRadius == 0) return;
    Real arc;
    isInGas_ = !stepInwardTo(geometry_.gasRadius, arc);
    passGas(arc);
  }

  TPC_INLINE void passCylinders(const Material& unit) {
    // A track that grazes a cylinder passes through no more than this many times its thickness.
    constexpr float kLongestPassage = 5;
    const MaterialAtDip<Real> atDip(unit, track.tanLambda, particle_);
    for (int i = geometry_.cylinderCount - 1; i >= 0; --i) {
      const CylinderLayer& cylinder = geometry_.cylinders[i];
      Real arc;
      const Mask<Real> reached = stepInwardTo(cylinder.radius, arc);
      const Real inward = abs(fma(track.x, track.cosPhi, track.y * track.sinPhi));
      const Real passage = select(reached, min(Real(cylinder.radius) / inward, Real(kLongestPassage)), Real(0.0F));
      addScattering<kCoupled>(track, Velocity<Real>(track, unit, atDip), atDip, passage * cylinder.thickness);
      regain(passage * cylinder.energyLoss, atDip.cosLambda);
    }
  }

  /// Gives how far to the left of the track, as it flies backward, the point then lies.
  TPC_INLINE Real approach(Real x, Real y) {
    const LocalField<Real> field = model_.fieldAt(geometry_, track);
    const Approach<Real> closest = closestApproach(track, x, y, field.curvatureScale);
    propagateByArc<kCoupled>(track, closest.arc, field.curvatureScale);
    field.changeDip(track, closest.arc);
    passGas(select(isInGas_, closest.arc, Real(0.0F)));
    return closest.miss;
  }

  [[nodiscard]] TPC_INLINE Real qOverPSquared() const {
    return square(track.qOverPt) / fma(track.tanLambda, track.tanLambda, Real(1.0F));
  }

  /// Gives the lanes that come to that radius; the others stay where they are.
  TPC_INLINE Mask<Real> stepInwardTo(float radius, Plain<Real>& arc) {
    const LocalField<Real> field = model_.fieldAt(geometry_, track);
    const Mask<Real> reached = arcInwardTo(track, radius, field.curvatureScale, arc);
    propagateByArc<kCoupled>(track, arc, field.curvatureScale);
    field.changeDip(track, arc);
    return reached;
  }

  /// A track that starts inward has its closest approach ahead of it, at a negative arc. It has lost nothing there yet.
  TPC_INLINE void passGas(Real arc) {
    const MaterialAtDip<Real> gas(model_.gas, track.tanLambda, particle_);
    addSpreadScattering<kCoupled>(track, Velocity<Real>(track, model_.gas, gas), gas, arc);
    regain(max(arc, Real(0.0F)) * model_.gas.energyLoss, gas.cosLambda);
  }

  /// `minimumLoss` is what a minimum-ionising particle without a dip would lose, in GeV.
  TPC_INLINE void regain(Real minimumLoss, Real cosLambda) {
    // In a solid, dE/dx hardly rises past its minimum, which is at this (mass / momentum)^2.
    constexpr float kAtMinimum = 0.09F;
    const Real inverseMomentum = abs(track.qOverPt) * cosLambda / particle_.chargeNumber;
    const Real slowness = square(particle_.mass * inverseMomentum);
    const Real slower = max(slowness, Real(kAtMinimum));
    const Real loss = minimumLoss * square(particle_.chargeNumber) * (slower + 1.0F) * betheFactor(slower) / cosLambda;
    // In units of the momentum.
    const Real energy = sqrt(slowness + 1.0F);
    const Real gain = loss * inverseMomentum;
    const Real ratio = Real(1.0F) / sqrt(fma(gain, fma(energy, Real(2.0F), gain), Real(1.0F)));
    track.qOverPt = track.qOverPt * ratio;
    const Real derivative = square(ratio) * ratio * (energy + gain) / energy;
    TPC_UNROLL
    for (int i = 0; i < kParameters; ++i) track.cov(i, kQOverPt) = track.cov(i, kQOverPt) * derivative;
    track.cov(kQOverPt, kQOverPt) = track.cov(kQOverPt, kQOverPt) * derivative;
  }

  const Geometry& geometry_;
  const TrackModel& model_;
  Particle<Real> particle_;
  Mask<Real> isInGas_;
};

struct PropagateToBeam {
  TrackEnds ends;
  In<int> rankOfTrack;
  /// For one radiation length of the cylinders.
  In<Material> cylinderMaterial;
  /// Their beam, dcaXy and dcaZ.
  Out<Track> published;

  [[nodiscard]] TPC_DEVICE int count() const { return ends.tracks.size(); }

  template <class Real>
  TPC_DEVICE void run(int first) const {
    const Geometry& geometry = *ends.geometry;
    const TrackData& all = ends.tracks[0];
    const ItemLanes<Real> lanes = ends.lanesFrom<Real>(first);
    const Int<Real> at = lanes.item * wordsOf<TrackData>();
    TrackState<Real> start = gatherState<Real>(all.end[kFirstEnd], at);
    if (!ends.model->measuresMomentum()) start.qOverPt = 0.0F;
    WayToBeam<Real> way(geometry, *ends.model, start,
                        {gather(&all.particle.mass, at), gather(&all.particle.chargeNumber, at)});
    const Real miss = way.goAllTheWay(*cylinderMaterial, gather(&all.endSlice[kFirstEnd], at));
    TrackState<Real>& track = way.track;
    const Real alpha = arcTangent(track.sinPhi, track.cosPhi);
    rotateFrame(track.x, track.y, sinCos(alpha));
    track.cosPhi = 1.0F;
    track.sinPhi = 0.0F;
    const PlaneParameters<Real> plane = madeFinite(planeParameters(track, alpha, ends.model->curvatureScale));

    const Int<Real> rank = gather(rankOfTrack.data(), lanes.item);
    const Mask<Real> wanted = lanes.valid && rank != kNone;
    const Int<Real> to = rank * wordsOf<Track>();
    scatterParameters(published->beam, to, plane, wanted);
    scatter(&published->dcaXy, to, bounded(miss), wanted);
    scatter(&published->dcaZ, to, plane.z, wanted);
  }

 private:
  /// No -0 either, as in the other parameters.
  template <class Real>
  static TPC_INLINE Real bounded(Real value) {
    constexpr float kLargest = 1e15F;
    return max(min(value, Real(kLargest)), Real(-kLargest)) + 0.0F;
  }

  /// A sound track with absurd values can overflow on the way. Its variances then say that nothing is known.
  template <class Real>
  static TPC_INLINE PlaneParameters<Real> madeFinite(const PlaneParameters<Real>& plane) {
    PlaneParameters<Real> finite{
        bounded(plane.alpha), bounded(plane.x),         bounded(plane.y),       bounded(plane.z),
        plane.sinPhi,         bounded(plane.tanLambda), bounded(plane.qOverPt), {}};
    TPC_UNROLL
    for (int i = 0; i < kCovariances; ++i) finite.covariance[i] = bounded(plane.covariance[i]);
    TPC_UNROLL
    for (int i = 0; i < kParameters; ++i) {
      const Real variance = finite.covariance[triangleIndex(i, i)];
      finite.covariance[triangleIndex(i, i)] = select(variance > 0.0F, variance, bounded(Real(kLargestFinite)));
    }
    return finite;
  }
};

}  // namespace tpctrack::kernels
