// A track is a chain of linked segments, with its hits in order of flight.
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/math/particle.hpp"
#include "tracker/math/track_state.hpp"
#include "tracker/records/limits.hpp"

namespace tpctrack::kernels {

/// A hit in a list that is fitted. A segment's entries are such a list too, with no flag set.
template <class Integer>
struct TrackEntry {
  using Index = BitField<0, 28>;
  static_assert(Index::holds(kEventHitCapacity));
  enum : int {
    /// The way from the hit before is too long or too curled for the filter to bridge.
    kStartsLeg = 1 << Index::kEnd,
    /// From this hit on, the track crosses the rows the other way.
    kTurnsBack = 2 * kStartsLeg,
  };
  Integer word;

  [[nodiscard]] TPC_INLINE Integer hit() const { return Index::in(word); }
  [[nodiscard]] TPC_INLINE auto startsLeg() const { return (word & kStartsLeg) > 0; }
  [[nodiscard]] TPC_INLINE auto turnsBack() const { return (word & kTurnsBack) > 0; }
};

TPC_INLINE int hitOfEntry(int entry) { return TrackEntry<int>{entry}.hit(); }

/// Unique within an event, and the same however the work was divided.
struct TrackId {
  /// 1 for a whole track. A split makes parts 2n and 2n + 1 of part n.
  using Part = BitField<0, kMaxSplits + 1>;
  /// The lowest index among its segments.
  using Leader = FieldAbove<Part, 24>;
  static_assert(Leader::holds(kMostSegments));
  int word;

  static TPC_INLINE TrackId ofWhole(int leader) { return {Leader::of(leader) | 1}; }
  [[nodiscard]] TPC_INLINE TrackId partBeforeKink() const { return {word + Part::in(word)}; }
  [[nodiscard]] TPC_INLINE TrackId partAfterKink() const { return {partBeforeKink().word + 1}; }
};

/// A segment is fitted as a track that flies outward, so these are also its inner and outer end.
enum : int { kFirstEnd, kLastEnd };

struct TrackData {
  /// The first end and the last, each flying away from the rest. Before the first fit, only the first's tanLambda and
  /// qOverPt are set.
  TrackState<float> end[2];
  float endX[2];
  int endSlice[2];
  /// Its hits are listed from here on in the tracks' entries.
  int firstEntry;
  /// 0 for a track that is left to a time frame's next window.
  int hitCount;
  /// The segment ends at which it, or the whole that it was split from, starts and stops.
  int head;
  int tail;
  float chi2;
  /// TrackFlag bits.
  unsigned flags;
  TrackId id;
  Particle<float> particle;
  int usedHits;
  int needsFit;
  /// While it is fitted.
  int firstSection;
  /// The entry, from the first, that follows the track's sharpest kink; 0 for none.
  int kink;
};

/// Leaves out the legs at either end of a list that are too short to have a direction of their own.
TPC_INLINE void trimShortLegs(const int* allEntries, int minLegHits, int& firstEntry, int& hitCount) {
  const auto startsLeg = [&](int i) { return TrackEntry<int>{allEntries[firstEntry + i]}.startsLeg(); };
  for (int i = 1; i < min(minLegHits, hitCount); ++i) {
    if (!startsLeg(i)) continue;
    firstEntry += i;
    hitCount -= i;
    i = 0;
  }
  for (int i = 1; i < min(minLegHits, hitCount); ++i) {
    if (!startsLeg(hitCount - i)) continue;
    hitCount -= i;
    i = 0;
  }
}

}  // namespace tpctrack::kernels
