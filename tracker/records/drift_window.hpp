// The stretch of drift time that one run of the sequence tracks: a triggered event, or a window of a time frame.
//
// Where the time is not known, a hit's z is that which it would have if it was made at the window's origin. That lies
// more than a drift time before the window's first hit, so each side's hits lie far beyond the electrode, and the
// sign of z tells the side. A particle's delay is its time after the origin, as the cm that electrons drift in it.
//
//   <- later                                              0                                               later ->
//   . . . . . . . [ hits of the first side ] . . . . . . .|. . . . . . . [ hits of the second side ] . . . . . .> z
#pragma once

#include "tracker/math/functions.hpp"

namespace tpctrack::kernels {

struct DriftWindow {
  /// cm. The grids' bins span this in z, of which belowZero lies below z = 0, for each side.
  float binnedLength;
  float belowZero[2];
  /// No sound hit has a larger |z|.
  float farthestZ;

  /// 0 in a time frame, which alone has the members that follow.
  int isTimeKnown;
  /// By side, as Conditions::driftScale.
  float driftScale[2];
  /// The delay in which electrons drift from the electrode to the pads.
  float fullDrift[2];
  float originBin;
  float binsPerCm;
  /// The delays of the frame's start and end.
  float frameStart;
  float frameEnd;
  /// The window publishes the collisions between these two delays. It carries the hits of later ones to the next.
  float firstOwn;
  float endOwn;
  int hasNext;

  /// 0 or 1.
  static TPC_INLINE int sideAt(float z) { return z < 0 ? 0 : 1; }

  /// The delay that would put a point on the electrode.
  [[nodiscard]] TPC_INLINE float delayOf(float z) const { return abs(z) / driftScale[sideAt(z)]; }
  /// The delay at which a point was read out.
  [[nodiscard]] TPC_INLINE float arrivalOf(float z) const { return delayOf(z) + fullDrift[sideAt(z)]; }
  /// What makes a side's z the true one.
  [[nodiscard]] TPC_INLINE float shiftOf(int side, float delay) const {
    return delay * (side == 0 ? driftScale[0] : -driftScale[1]);
  }
  /// The other side's z of the same delay: a track that crosses the electrode at z goes on there.
  template <class Real>
  [[nodiscard]] TPC_INLINE Real mirrored(Real z) const {
    return z * select(z < 0.0F, Real(-driftScale[1] / driftScale[0]), Real(-driftScale[0] / driftScale[1]));
  }
  [[nodiscard]] TPC_INLINE float binOf(float delay) const { return fma(delay, binsPerCm, originBin); }
};

}  // namespace tpctrack::kernels
