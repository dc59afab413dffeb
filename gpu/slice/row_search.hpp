// One step of following: carry a track to a few rows, find the hit that fits it best in each, and add them.
#pragma once

#include "gpu/math/hit_group.hpp"
#include "gpu/math/transport.hpp"
#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

/// A copy of a track, moved to a plane.
template <class Real>
struct Prediction {
  TrackState<Real> track;
  Real arc;
  Mask<Real> reached;

  TPC_INLINE Prediction(const Workspace& w, const TrackState<Real>& from, const MaterialAtDip<Real>& gas, Real x,
                        Mask<Real> moves) {
    forEachField<kSeparate>(track, from, [](Real& to, const Real& value) { to = value; });
    const Slowness<Real> slowness(from, w.followMaterial, gas);
    reached = transport<kSeparate>(track, x, moves, w.bend, w.settings.model.maxSinPhi, arc);
    addScattering<kSeparate>(track, slowness, gas, arc);
  }
};

template <class Real>
struct FoundHit {
  /// kNone if there is none.
  Int<Real> index;
  Real chi2;
  PairYz<Real> residual;
  Real x;
  Int<Real> tag;
};

template <class Real, Searched Among = kGridHits>
class RowSearch {
  Crossing<Real> crossing_;

 public:
  NearbyPath<Real> path;

  TPC_INLINE RowSearch(const Workspace& w, const TrackState<Real>& track, const Region<Real>& region,
                       const GridView<Real>& grid)
      : crossing_(track), path(track, crossing_, w.bend), w_(w) {
    const Settings::Follow& cuts = w.settings.follow;
    clusterError_ = region.clusterVariance(*w.geometry, track.z, crossing_);
    const PairYz<Real> variance = residualVariance<kSeparate>(track, crossing_, clusterError_);
    const Real product = variance.y * variance.z;
    const Real inverse = Real(1.0F) / product;
    weight_ = {variance.z * inverse, variance.y * inverse};
    // A vague track among many hits would find one by chance, so it must find it nearer.
    constexpr float kTightest = 6;
    const Real density = grid.stripsPerCm() * grid.binsPerCm * (1 / toReal(kCellsPerHit));
    maxChi2_ = clamp(Real(cuts.crowdedChi2) - roughLog(product * square(density)), Real(kTightest), Real(cuts.maxChi2));
    reach_ = {sqrt(variance.y * maxChi2_), sqrt(variance.z * maxChi2_)};
    isPrecise_ = product < square(cuts.maxArea);
  }

  /// Whether the track is known well enough to look for hits.
  [[nodiscard]] TPC_INLINE Mask<Real> isPrecise() const { return isPrecise_; }

  [[nodiscard]] TPC_INLINE Window<Real, Among> window(const GridView<Real>& grid, PairYz<Real> at,
                                                      Mask<Real> wanted) const {
    return {w_, grid, at, reach_, wanted};
  }

  [[nodiscard]] TPC_INLINE FoundHit<Real> noHit() const { return {kNone, maxChi2_, {0.0F, 0.0F}, 0.0F, 0}; }

  /// Takes the i-th hit of a window on `row` for the best, if it is better.
  TPC_INLINE void tryHit(const Window<Real, Among>& window, Int<Real> row, int i, FoundHit<Real>& best) const {
    const Int<Real> index = window.hit(i);
    const Quad<Real> hit = gatherQuad(Among == kGridHits ? w_.gridHits.data() : w_.hits.data(), index);
    const PairYz<Real> off = path.residual(hit);
    const Real chi2 = fma(square(off.y), weight_.y, square(off.z) * weight_.z);
    Mask<Real> better = window.has(i) && chi2 < best.chi2;
    if (Among == kLooseHits) better = better && rowOfTag(bitsOf(hit.d)) == row;
    best = {select(better, index, best.index),
            select(better, chi2, best.chi2),
            {select(better, off.y, best.residual.y), select(better, off.z, best.residual.z)},
            select(better, hit.a, best.x),
            select(better, bitsOf(hit.d), best.tag)};
  }

  TPC_INLINE void tryHitsFrom(const Window<Real, Among>& window, Int<Real> row, int first, FoundHit<Real>& best) const {
    for (int i = first; any(window.has(i)); ++i) tryHit(window, row, i, best);
  }

  TPC_INLINE void take(const FoundHit<Real>& hit, Mask<Real> taken) {
    group_.add(hit.residual, select(taken, tailWeight(hit.chi2, w_.settings.model.kneeChi2), Real(0.0F)));
  }

  /// Adds the hits taken, and gives their chi2.
  TPC_INLINE Real filterInto(TrackState<Real>& track) const {
    return group_.template filterInto<kSeparate>(track, crossing_, clusterError_);
  }

 private:
  const Workspace& w_;
  PairYz<Real> clusterError_;
  PairYz<Real> weight_;
  PairYz<Real> reach_;
  Real maxChi2_;
  Mask<Real> isPrecise_;
  HitGroup<Real> group_;
};

}  // namespace tpctrack::kernels
