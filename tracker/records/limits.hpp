// The most that an event may hold. Packed words are checked against these when they are compiled.
#pragma once

#include "tracker/detector/extent.hpp"

namespace tpctrack {

namespace kernels {

enum : int {
  kSliceHitCapacity = 1 << 20,
  kEventHitCapacity = 1 << 24,
  /// The lowest that the setting select.min_clusters may be.
  kFewestSegmentHits = 5,
  kMostSegments = kEventHitCapacity / kFewestSegmentHits + 1,
  kMaxStubHits = 32,
  /// A track is split at a kink, and so are its parts, this many times over.
  kMaxSplits = 2,
  kMostTracks = kMostSegments << kMaxSplits,
  /// Of each of a track's sections but the last.
  kFewestSectionHits = 96,
  /// More hits in one cell would take too long to sort, which takes quadratic time.
  kMaxCellHits = 1024,
  /// Following looks at no more hits than this in a strip. It is more than the clusters that a burst can leave in one
  /// row's window, where the slice is otherwise empty and so has long cells.
  kMaxWindowHits = 1024,
  /// Ten times what the densest events have in one search for a link, and a whole number of vectors.
  kMaxLinkCandidates = 2048,
};

/// In place of an index.
enum : int { kNone = -1 };

}  // namespace kernels
}  // namespace tpctrack
