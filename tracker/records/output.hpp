// What the tracker writes. Kernels write these records directly, so they hold only 32-bit plain fields.
// Units are cm, GeV, tesla and radians.
#pragma once

namespace tpctrack {

/// A helix at the plane x of the frame that is the global one rotated by alpha. It flies toward +x of that frame.
struct TrackParameters {
  float alpha;
  float x;
  float y;
  float z;
  float sinPhi;
  float tanLambda;
  float qOverPt;
  /// Lower triangle, row by row, of (y, z, sinPhi, tanLambda, qOverPt): the variances are at 0, 2, 5, 9 and 14.
  float covariance[15];
};

/// The part of a track that lies in one slice. Its clusters are listed from the innermost row outward.
struct Segment {
  unsigned slice;
  /// For a stub found by following another segment past its end, that segment's index in the event; otherwise -1.
  int parent;
  unsigned firstCluster;
  unsigned clusterCount;
  float chi2;
  /// At the innermost cluster, taken to fly outward.
  TrackParameters parameters;
  /// In a time frame, its z is as if it was made at this time, in bins. Otherwise 0.
  float time;
};

enum TrackFlag : unsigned {
  /// The field is too weak to bend the track: qOverPt is 0, and its variance says nothing.
  kMomentumNotMeasured = 1U << 0U,
  /// The track turns back through the pad rows at least once.
  kLooper = 1U << 1U,
  kCrossesCentralElectrode = 1U << 2U,
  /// The track ends or starts at a kink where a longer one was split.
  kSplitAtKink = 1U << 3U,
  /// The track comes up to its time frame's start or end, and may go on beyond it.
  kCutByFrame = 1U << 4U,
};

enum ClusterFlag : unsigned char {
  /// The fit accepted the cluster.
  kClusterUsed = 1U << 0U,
  /// Another track or segment passes through the cluster too.
  kClusterShared = 1U << 1U,
  /// Of all the tracks that list a cluster, exactly one owns it.
  kClusterOwned = 1U << 2U,
};

/// When a particle was made, in bins from its time frame's start. In a triggered event all four are 0.
struct TrackTime {
  /// Every z of the track, and its error, is as if this was right.
  float time;
  float sigma;
  /// The range that leaves all its clusters inside the drift volume.
  float earliest;
  float latest;
};

/// A merged, fitted track. Its clusters are listed in order of flight.
struct Track {
  TrackParameters first;
  TrackParameters last;
  float chi2;
  int ndf;
  unsigned firstCluster;
  unsigned clusterCount;
  unsigned flags;
  /// Closest approach to the beam line: positive when the beam passes to the right of the track, seen from +z.
  float dcaXy;
  float dcaZ;
  /// Truncated mean of charge per cm, in the input's unit of charge.
  float dEdx;
  /// At that closest approach, with the material on the way undone. Its frame is along the track, so sinPhi is 0, and
  /// the variances of y and z are those of dcaXy and dcaZ.
  TrackParameters beam;
  /// What the fit took the particle for, from its dE/dx: the mass in GeV, and the size of the charge, which is 1 or 2.
  /// Its pt is chargeNumber / |qOverPt|.
  float mass;
  int chargeNumber;
  /// Its index among the event's collisions, or -1.
  int collision;
  TrackTime time;
};

/// A point near the beam line from which tracks come, in the global frame.
struct Collision {
  float x;
  float y;
  float z;
  /// Lower triangle, row by row, of (x, y, z): the variances are at 0, 2 and 5.
  float covariance[6];
  float chi2;
  int ndf;
  /// Those that name it as theirs.
  int trackCount;
  /// In bins from its time frame's start. In a triggered event both are 0.
  float time;
  float sigmaTime;
};

/// A cluster less its track, which is fitted without that cluster, at the cluster's x in its slice's frame. The errors
/// are the cluster's and the track's together. All four are 0 for a cluster that is not used.
struct Residual {
  float y;
  float z;
  float sigmaY;
  float sigmaZ;
};

}  // namespace tpctrack
