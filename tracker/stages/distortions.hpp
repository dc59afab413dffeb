// What a kernel needs to correct positions. Hits stay as they were measured, since their correction depends on their
// track's time. Tracks are always corrected.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

struct Distortions {
  In<DistortionGrid> grid;
  In<Distortion> points;

  [[nodiscard]] TPC_INLINE bool exist() const { return grid->isMapped != 0; }

  /// `z` is the measured one for the particle's true time.
  template <class Real>
  [[nodiscard]] TPC_INLINE Correction<Real> at(const Geometry& geometry, Int<Real> slice, Real x, Real y,
                                               Real z) const {
    return correctionAt<Real>(geometry, *grid, points.data(), slice, x, y, z);
  }

  /// Where a track will meet the plane x of its slice, which is some rows away. It is 0 without a map.
  template <class Real>
  [[nodiscard]] TPC_INLINE Correction<Real> ahead(const Geometry& geometry, const TrackModel& model, Int<Real> slice,
                                                  const TrackState<Real>& track, Real x) const {
    if (!exist()) return {0.0F, 0.0F, 0.0F};
    // cm. A track that runs along the rows would be taken far away.
    constexpr float kLongestStep = 15;
    const Real arc = clamp((x - track.x) / track.cosPhi, Real(-kLongestStep), Real(kLongestStep));
    return at<Real>(geometry, slice, x, fma(arc, track.sinPhi, track.y),
                    model.trueZ(x, fma(arc, track.tanLambda, track.z), track.tanLambda));
  }
};

}  // namespace tpctrack::kernels
