// One step of following: carry a track to a row, find the hit that fits it best, and add it.
#pragma once

#include "gpu/math/transport.hpp"
#include "gpu/slice/grid.hpp"

namespace tpctrack::kernel {

template <class Real>
struct RowStep {
  /// On the row; after addHit, with the hit.
  TrackState<Real> track;
  PairYz<Real> clusterError;
  Real arc;
  Mask<Real> reached;

  /// Recorded clusters lie off their row's x by an amount that changes slowly, so x is near the row's, not on it.
  TPC_INLINE RowStep(const Workspace& w, const TrackState<Real>& from, Real x, Int<Real> row) : track(from) {
    const Kinematics<Real> kinematics = kinematicsOf(from, w.followMaterial);
    reached = transport(track, x, w.bend, w.settings.model.maxSinPhi, arc);
    addScattering<false>(track, kinematics, arc, w.followMaterial);
    clusterError = clusterVariance(*w.geometry, row, track.z, Crossing<Real>(track));
  }

  [[nodiscard]] TPC_INLINE PairYz<Real> residual(const Crossing<Real>& crossing, const Quad<Real>& hit) const {
    const Real dx = track.x - hit.a;
    return {fma(crossing.slopeY, dx, hit.b - track.y), fma(crossing.slopeZ, dx, hit.c - track.z)};
  }

  /// Gives the best hit or kNone, and takes out of `wanted` the lanes whose track is too vague to look for one.
  TPC_INLINE Int<Real> search(const Workspace& w, const GridView<Real>& grid, Mask<Real>& wanted) const {
    const Settings::Follow& cuts = w.settings.follow;
    const Crossing<Real> crossing(track);
    const PairYz<Real> own = varianceOnPlane(track, crossing);
    const PairYz<Real> variance{own.y + clusterError.y, own.z + clusterError.z};
    wanted = wanted && variance.y * variance.z < square(cuts.maxArea);
    const Window<Real> window(w, grid, {track.y, track.z},
                              {sqrt(variance.y * cuts.maxChi2), sqrt(variance.z * cuts.maxChi2)}, wanted);
    const PairYz<Real> weight{Real(1.0F) / variance.y, Real(1.0F) / variance.z};
    Real leastChi2 = cuts.maxChi2;
    Int<Real> best = kNone;
    for (int i = 0; any(window.has(i)); ++i) {
      const Int<Real> hit = window.hit(i);
      const PairYz<Real> off = residual(crossing, gatherQuad(w.hits.data(), hit));
      const Real chi2 = fma(square(off.y), weight.y, square(off.z) * weight.z);
      const Mask<Real> better = window.has(i) && chi2 < leastChi2;
      leastChi2 = select(better, chi2, leastChi2);
      best = select(better, hit, best);
    }
    return best;
  }

  TPC_INLINE Real addHit(const Workspace& w, const Quad<Real>& hit) {
    const Crossing<Real> crossing(track);
    return filter(track, crossing, residual(crossing, hit), clusterError, w.settings.model.kneeChi2);
  }

  /// Whether the track should have left a cluster.
  [[nodiscard]] TPC_INLINE Mask<Real> isInActiveArea(const GridView<Real>& grid) const {
    return abs(track.y) < grid.activeHalfWidth;
  }
};

template <class Real>
TPC_INLINE Int<Real> countWhere(Mask<Real> mask, Int<Real> counter) {
  return counter + select(mask, Int<Real>(1), Int<Real>(0));
}

}  // namespace tpctrack::kernel
