// One step of following: carry a track to a row, find the hit that fits it best, and add it.
#pragma once

#include "gpu/math/transport.hpp"
#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

template <class Real>
struct RowStep {
  /// On the row; after addHit, with the hit.
  TrackState<Real> track;
  Real arc;
  Mask<Real> reached;
  Crossing<Real> crossing;
  PairYz<Real> clusterError;

  /// Recorded clusters lie off their row's x by an amount that changes slowly, so x is near the row's, not on it.
  TPC_INLINE RowStep(const Workspace& w, const TrackState<Real>& from, const MaterialAtDip<Real>& gas,
                     const Region<Real>& region, Real x, Mask<Real> moves) {
    forEachField<kSeparate>(track, from, [](Real& to, const Real& value) { to = value; });
    const Slowness<Real> slowness(from, w.followMaterial, gas);
    reached = transport<kSeparate>(track, x, moves, w.bend, w.settings.model.maxSinPhi, arc);
    addScattering<kSeparate>(track, slowness, gas, arc);
    crossing = Crossing<Real>(track);
    clusterError = region.clusterVariance(*w.geometry, track.z, crossing);
  }

  [[nodiscard]] TPC_INLINE PairYz<Real> residual(const Quad<Real>& hit) const {
    const Real dx = track.x - hit.a;
    return {fma(crossing.slopeY, dx, hit.b - track.y), fma(crossing.slopeZ, dx, hit.c - track.z)};
  }

  /// Gives the best hit or kNone, and takes out of `wanted` the lanes whose track is too vague to look for one.
  TPC_INLINE Int<Real> search(const Workspace& w, const GridView<Real>& grid, Mask<Real>& wanted) const {
    const Settings::Follow& cuts = w.settings.follow;
    const PairYz<Real> variance = residualVariance<kSeparate>(track, crossing, clusterError);
    const Real product = variance.y * variance.z;
    wanted = wanted && product < square(cuts.maxArea);
    const Window<Real> window(w, grid, {track.y, track.z},
                              {sqrt(variance.y * cuts.maxChi2), sqrt(variance.z * cuts.maxChi2)}, wanted);
    // chi2 times both variances ranks as chi2 does, without a division.
    Real least = product * cuts.maxChi2;
    Int<Real> best = kNone;
    for (int i = 0; any(window.has(i)); ++i) {
      const Int<Real> hit = window.hit(i);
      const PairYz<Real> off = residual(gatherQuad(w.hits.data(), hit));
      const Real distance = fma(square(off.y), variance.z, square(off.z) * variance.y);
      best = select(distance < least, hit, best);
      least = min(distance, least);
    }
    return best;
  }

  TPC_INLINE Real addHit(const Workspace& w, const Quad<Real>& hit) {
    return filter<kSeparate>(track, crossing, residual(hit), clusterError, Real(1.0F), w.settings.model.kneeChi2);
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

}  // namespace tpctrack::kernels
