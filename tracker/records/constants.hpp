// What the host works out about an event before any kernel runs.
#pragma once

#include "tracker/detector/distortion.hpp"
#include "tracker/math/material.hpp"
#include "tracker/records/drift_window.hpp"
#include "tracker/records/hit.hpp"
#include "tracker/records/limits.hpp"
#include "tracker/records/settings.hpp"

namespace tpctrack::kernels {

/// How a track moves and is measured. Following and the fit each have their own, with their own view of the gas.
struct TrackModel : Settings::Model {
  /// The curvature in 1/cm of a track with qOverPt = 1/GeV in the event's Bz; 0 if the field is too weak to measure
  /// momentum.
  float curvatureScale;
  Material gas;
  /// cm. The mismatch of the two sides in z.
  float electrodeSigmaZ;

  /// Of a split hit and of a shared one, against an ordinary one's.
  float splitWeight;
  float sharedWeight;
  /// 0 for tracks of a time frame that have no time yet. Their z is the window's.
  int isTimeKnown;
  /// cm from the electrode.
  float maxGuessedHeight;

  /// For a cluster's errors, the field and the distortions. Without its time, a track is taken to come from z = 0.
  template <class Real>
  [[nodiscard]] TPC_INLINE Real trueZ(Real x, Real z, Real tanLambda) const {
    if (isTimeKnown != 0) return z;
    const Real height = min(abs(tanLambda * x), Real(maxGuessedHeight));
    return select(z < 0.0F, height, -height);
  }
  template <class Real>
  [[nodiscard]] TPC_INLINE Real trueZ(const TrackState<Real>& track) const {
    return trueZ(track.x, track.z, track.tanLambda);
  }

  template <class Real>
  [[nodiscard]] TPC_INLINE LocalField<Real> fieldAt(const Geometry& geometry, const TrackState<Real>& track) const {
    return {geometry.field, curvatureScale, track, trueZ(track)};
  }

  /// The same of a hit at an edge, where an ordinary one has `varianceY`.
  template <class Real>
  [[nodiscard]] TPC_INLINE Real edgeWeight(Real varianceY) const {
    return varianceY / (varianceY + square(edgeSigma));
  }
  /// An edge moves a cluster only along its row. No weight is above `most`.
  template <class Real>
  [[nodiscard]] TPC_INLINE PairYz<Real> readoutWeight(HitTag<Int<Real>> tag, Real atEdge, Real most = 1.0F) const {
    const Real inZ = select(tag.isSplit(), min(Real(splitWeight), most), most);
    return {select(tag.isAtEdge(), min(atEdge, inZ), inZ), inZ};
  }
  [[nodiscard]] TPC_INLINE bool measuresMomentum() const { return curvatureScale != 0; }
};

/// Once its segments have taken their hits, a slice's cells are joined in fours, which are its loose cells.
enum : int { kCellsPerHit = 2, kLooseCellBits = 2, kCellsPerLooseCell = 1 << kLooseCellBits };

/// Cells are numbered through the event. A slice's first starts a loose cell, and one more loose cell follows its last.
TPC_INLINE int cellsBefore(int hits, int slices, int rows) {
  return (kCellsPerHit * hits + slices * (rows + 3 * kCellsPerLooseCell)) & -kCellsPerLooseCell;
}

/// For one round's seeds: more than any reference event needs. Its ceiling keeps the tracklets' entries within an int.
TPC_INLINE int seedCapacityFor(int hits, int slices, int capacityScale) {
  return min((hits / 16 + 64 * slices) * min(capacityScale, 16), hits / 3 + 64 * slices);
}

/// A segment has no more shared hits and holes than hits of its own.
TPC_INLINE int segmentEntriesFor(int hits) { return 2 * hits; }

/// In the event's array, each slice's entries are followed by room for a vector that is stored at their end.
TPC_INLINE int entriesBeforeStubs(int hits) { return segmentEntriesFor(hits) + kSliceCapacity * int{kMaxLanes}; }

/// The ends that are followed in search of stubs: more than any reference event needs.
TPC_INLINE int stubCapacityFor(int hits, int minSegmentHits, int capacityScale) {
  return min((hits / 32 + 256) * min(capacityScale, 16), 2 * (hits / minSegmentHits + 1));
}

/// The hits that are carried to the next window are counted in runs of this many.
enum : int { kHitsPerSieve = 64 };

/// Tracks with fewer hits are never published.
TPC_INLINE int fewestTrackHits(const Settings::Fit& cuts) { return min(cuts.minClusters, cuts.minSoftClusters); }

/// Where each slice's part of the arrays starts.
struct EventLayout {
  /// Each slice's first hit.
  int sliceStart[kSliceCapacity + 1];
  int rows;
  /// That a segment has to itself.
  int minSegmentHits;
  /// 1 at first, and doubled each time that the event is redone.
  int capacityScale;
  DriftWindow window;

  [[nodiscard]] TPC_INLINE int hits() const { return sliceStart[kSliceCapacity]; }
  [[nodiscard]] TPC_INLINE int hitsOf(int slice) const { return sliceStart[slice + 1] - sliceStart[slice]; }
  [[nodiscard]] TPC_INLINE int firstCellOf(int slice) const { return cellsBefore(sliceStart[slice], slice, rows); }
  [[nodiscard]] TPC_INLINE int firstSegmentOf(int slice) const { return sliceStart[slice] / minSegmentHits; }
  /// Among those that come with the event.
  [[nodiscard]] TPC_INLINE int firstGivenEntryOf(int slice) const { return segmentEntriesFor(sliceStart[slice]); }
  [[nodiscard]] TPC_INLINE int firstEntryOfStub(int stub) const {
    return entriesBeforeStubs(hits()) + stub * kMaxStubHits;
  }
  /// Counted by slice, so that the way slices are put into chunks changes nothing.
  [[nodiscard]] TPC_INLINE int seedCapacityOf(int slice) const {
    return seedCapacityFor(hitsOf(slice), 1, capacityScale);
  }
  [[nodiscard]] TPC_INLINE int stubCapacity() const { return stubCapacityFor(hits(), minSegmentHits, capacityScale); }

  /// In a smaller event, what the merger reads is still in the core's cache, and prefetching only takes time.
  [[nodiscard]] TPC_INLINE bool outgrowsCache() const { return hits() > 30'000; }
};

/// The slices that are worked on together. A chunk's own arrays of hits and cells start with those of its first slice.
struct SliceChunk : EventLayout {
  int firstSlice;
  int endSlice;
  int firstCell;

  [[nodiscard]] TPC_INLINE int slices() const { return endSlice - firstSlice; }
  /// In the chunk's arrays.
  [[nodiscard]] TPC_INLINE int firstHitOf(int slice) const { return sliceStart[slice] - sliceStart[firstSlice]; }
  [[nodiscard]] TPC_INLINE int firstOwnSegmentOf(int slice) const {
    return firstSegmentOf(slice) - firstSegmentOf(firstSlice);
  }
  [[nodiscard]] TPC_INLINE int ownHits() const { return firstHitOf(endSlice); }
};

TPC_INLINE SliceChunk chunkOf(const EventLayout& event, int firstSlice, int endSlice) {
  return {event, firstSlice, endSlice, event.firstCellOf(firstSlice)};
}

/// Which parts of the sequence an event needs.
struct Task {
  /// Otherwise they come with the event.
  bool findsSegments;
  bool merges;
  /// It is a window of a time frame.
  bool findsTimes;
  bool isDistorted;

  enum : int { kCount = 16 };
  [[nodiscard]] TPC_INLINE int index() const {
    return (isDistorted ? 8 : 0) + (findsTimes ? 4 : 0) + (findsSegments ? 2 : 0) + (merges ? 1 : 0);
  }
};

struct EventConstants {
  Settings settings;
  TrackModel followModel;
  TrackModel fitModel;
  /// The fit's, for segments, which have no time yet.
  TrackModel refitModel;
  DistortionGrid distortionGrid;
  /// The settings' own, but for those that a time frame has in their place.
  Settings::Collisions peakCuts;
  /// For one radiation length, in which a minimum-ionising particle loses 1 GeV.
  Material wall;
  /// Likewise.
  Material cylinders;
  EventLayout layout;
  /// Of each slice, if the segments come with the event.
  int givenSegments[kSliceCapacity];
  int earlierOrigins;
};

}  // namespace tpctrack::kernels
