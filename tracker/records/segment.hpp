// A segment is the part of a track that lies in one slice.
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/math/track_state.hpp"
#include "tracker/records/limits.hpp"
#include "tracker/records/settings.hpp"

namespace tpctrack::kernels {

enum End : int { kInnerEnd, kOuterEnd };

// The merger numbers the ends of all segments through the event.
TPC_INLINE int endOf(int segment, int innerOrOuter) { return 2 * segment + innerOrOuter; }
template <class Integer>
TPC_INLINE Integer segmentOfEnd(Integer end) {
  return end >> 1;
}
/// kInnerEnd or kOuterEnd.
template <class Integer>
TPC_INLINE Integer whichEnd(Integer end) {
  return end & 1;
}
TPC_INLINE int oppositeEnd(int end) { return end ^ 1; }

/// Unique within a slice, and the same however the work was divided.
struct SegmentId {
  using SeedId = BitField<0, 20>;
  using Round = FieldAbove<SeedId, 4>;
  static_assert(SeedId::holds(kSliceHitCapacity) && Round::holds(kSeedingRounds));
  int word;

  static TPC_INLINE SegmentId of(int round, int seedId) { return {Round::of(round) | seedId}; }
  /// By slice, and then by id.
  [[nodiscard]] TPC_INLINE Key keyIn(int slice) const {
    return static_cast<Key>(slice) << Round::kEnd | static_cast<Key>(word);
  }
};

struct SegmentData {
  /// By End, each flying away from the rest.
  TrackState<float> end[2];
  float chi2;
  SegmentId id;
  int slice;
  /// Its hits, from the innermost outward, are listed from here on in the segments' entries.
  int firstEntry;
  int hitCount;
  /// For a stub, the segment that it was found from; otherwise kNone.
  int parent;
  int needsRefit;
  /// Of the end hits. The states lie a row or two from them until they are described.
  float endX[2];
  /// 1 once it has parameters that may be published.
  int isSound;
};

/// What the selector has kept in one slice.
struct SliceCounts {
  int segments;
  int entries;
  /// Those that segments won.
  int wonHits;
};

}  // namespace tpctrack::kernels
