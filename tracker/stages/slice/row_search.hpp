// One step of following: propagate a track to a few rows, find the hit that fits it best in each, and add them.
#pragma once

#include "tracker/math/hit_group.hpp"
#include "tracker/math/propagate.hpp"
#include "tracker/records/constants.hpp"
#include "tracker/records/hit.hpp"

namespace tpctrack::kernels {

/// A copy of a track, propagated to a plane.
template <class Real>
struct Prediction {
  TrackState<Real> track;
  Real arc;
  Mask<Real> reached;
  Real curvatureScale;

  TPC_INLINE Prediction(const Geometry& geometry, const TrackModel& model, const TrackState<Real>& from,
                        const MaterialAtDip<Real>& gas, Real x, Mask<Real> moves) {
    copyState<kSeparate>(track, from);
    const Velocity<Real> velocity(from, model.gas, gas);
    const LocalField<Real> field = model.fieldAt(geometry, from);
    curvatureScale = field.curvatureScale;
    reached = propagateToPlane<kSeparate>(track, x, moves, curvatureScale, model.maxSinPhi, arc);
    field.changeDip(track, arc);
    addScattering<kSeparate>(track, velocity, gas, arc);
  }
};

template <class Real>
struct FoundHit {
  /// The rest means nothing without this.
  Mask<Real> fits;
  Int<Real> index;
  Real chi2;
  PairYz<Real> residual;
  Real x;
  HitTag<Int<Real>> tag;
};

template <class Real>
class RowSearch {
  Crossing<Real> crossing_;

 public:
  NearbyPath<Real> path;

  /// `density` is of hits, in 1/cm^2.
  TPC_INLINE RowSearch(const Geometry& geometry, const TrackModel& model, const Settings::Follow& cuts,
                       const Prediction<Real>& on, const RegionLanes<Real>& region, Real density)
      : crossing_(on.track), path(on.track, crossing_, on.curvatureScale), model_(model) {
    const TrackState<Real>& track = on.track;
    clusterVariance_ = region.clusterVariance(geometry, model.trueZ(track), {geometry, track.x, track.y, crossing_});
    const PairYz<Real> variance = residualVariance<kSeparate>(track, crossing_, clusterVariance_);
    const Real product = variance.y * variance.z;
    const Real inverse = Real(1.0F) / product;
    weight_ = {variance.z * inverse, variance.y * inverse};
    // A vague track among many hits would find one by chance, so it must find it nearer.
    maxChi2_ = clamp(Real(cuts.crowdedChi2) - roughLog(product * square(density)), Real(cuts.tightestChi2),
                     Real(cuts.maxChi2));
    reach_ = {sqrt(variance.y * maxChi2_), sqrt(variance.z * maxChi2_)};
    isPrecise_ = product < square(cuts.maxArea);
  }

  /// Moves the path to where its hits are measured.
  TPC_INLINE void distort(const Correction<Real>& by) {
    path.x = path.x - by.x;
    path.at = {path.at.y - by.y, path.at.z - by.z};
  }

  /// Whether the track is known well enough to look for hits.
  [[nodiscard]] TPC_INLINE Mask<Real> isPrecise() const { return isPrecise_; }

  [[nodiscard]] TPC_INLINE PairYz<Real> reach() const { return reach_; }

  /// Where the track meets a row. Recorded clusters lie off their row's x, by an `offset` that changes slowly.
  [[nodiscard]] TPC_INLINE PairYz<Real> inRow(const Geometry& geometry, Real rowX, Real offset) const {
    Real x = rowX + offset;
    if (geometry.isCircular != 0) x = meetCircularRow(rowX, x, path.on(x).y, path.slope.y);
    return path.on(x);
  }

  /// The hit `index`, which may be kNone, if it fits.
  [[nodiscard]] TPC_INLINE FoundHit<Real> tryHit(const Hit* hits, Int<Real> index) const {
    const HitLanes<Real> hit = gatherHits<Real>(hits, index);
    const PairYz<Real> off = path.residual(hit);
    const Real chi2 = fma(square(off.y), weight_.y, square(off.z) * weight_.z);
    return {index > kNone && chi2 < maxChi2_, index, chi2, off, hit.x, hit.tag};
  }

  TPC_INLINE void take(const FoundHit<Real>& hit, Mask<Real> taken) {
    const PairYz<Real> readout = model_.readoutWeight<Real>(hit.tag, model_.edgeWeight(clusterVariance_.y));
    const Real weight = zeroUnless(taken, tailWeight(hit.chi2, model_.kneeChi2));
    group_.add(hit.residual, {readout.y * weight, readout.z * weight});
  }

  /// Adds the hits taken, and gives their chi2.
  TPC_INLINE Real filterInto(TrackState<Real>& track) const {
    return group_.template filterInto<kSeparate>(track, crossing_, clusterVariance_);
  }

 private:
  const TrackModel& model_;
  PairYz<Real> clusterVariance_;
  PairYz<Real> weight_;
  PairYz<Real> reach_;
  Real maxChi2_;
  Mask<Real> isPrecise_;
  HitGroup<Real> group_;
};

}  // namespace tpctrack::kernels
