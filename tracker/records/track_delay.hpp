// When particles and collisions were made, as delays in a window of a time frame: see drift_window.hpp.
#pragma once

#include "tracker/records/hit.hpp"
#include "tracker/records/limits.hpp"
#include "tracker/records/output.hpp"

namespace tpctrack::kernels {

/// What a track's own clusters say of its delay.
struct DelayBounds {
  /// The range that leaves them all inside the drift volume. For a track that crosses the electrode it is narrow.
  float earliest;
  float latest;
  /// The delays from here to `latest` explain why the track ends in the gas: it has come to the pads or the electrode.
  float firstExplaining;
  /// That of its first hit.
  int side;
  /// The segment end from which it is taken to the beam line.
  int pointingEnd;
  /// kCutByFrame or 0.
  unsigned flags;
};

/// Where tracks come from: a collision, or a peak on one side whose delay stays vague.
struct Origin {
  /// Its z is the true one. Its time is not set.
  Collision collision;
  float delay;
  float variance;
  /// By side: the z at which its tracks meet the beam line, that z's variance, and how many of them there are.
  float peakZ[2];
  float peakVariance[2];
  float tracks[2];
  /// 1 for a collision.
  int isSharp;
  /// kNone, unless an earlier window has published it: then its Track::collision in this one.
  int publishedAs;
};

/// A window is told this many of the latest collisions before it, to which its tracks may belong.
enum : int { kMaxEarlierOrigins = 256 };

/// In a window's Track::collision: the collision that was published this many before the latest.
TPC_INLINE int earlierCollision(int beforeLatest) { return kNone - 1 - beforeLatest; }

/// The delay that a segment is given. The segments of a track all have the same.
struct GivenDelay {
  float delay;
  float sigma;
  float earliest;
  float latest;
  /// Among the window's collisions; or kNone, or an earlierCollision.
  int collision;
  unsigned flags;
  /// 1 if it is left to the next window.
  int isCarried;
};

/// A cluster that a later window may need. Its tag says whether a track of this one owns it.
struct CarriedCluster {
  float x;
  float y;
  float z;
  HitTag<int> tag;
  unsigned id;
  float charge;
};

}  // namespace tpctrack::kernels
