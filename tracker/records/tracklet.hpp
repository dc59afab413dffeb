// A seed is a short chain of hits. Following makes a tracklet of it, which then competes with others for its hits.
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/records/limits.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/records/settings.hpp"

namespace tpctrack::kernels {

enum : int { kMaxSeedHits = 6 };

struct Seed {
  /// The index of its second hit within the slice, which is unique within the slice and round.
  int id;
  int slice;
  int count;
  int hits[kMaxSeedHits];
};

/// A tracklet's claim to a hit. The highest wins, and so a round's bids need not be cleared for the next.
struct HitBid {
  using TieBreak = BitField<0, 20>;
  using Quality = FieldAbove<TieBreak, 9>;
  /// The round has the rest, up to the top bit.
  enum : int { kFirstRoundBit = Quality::kEnd };
  static_assert(TieBreak::holds(kSliceHitCapacity) && kSeedingRounds <= 1 << (32 - kFirstRoundBit));
  unsigned word;

  /// `quality` is from 1 to Quality::kMax.
  static TPC_INLINE HitBid forSelection(int round, int quality, int seedId) {
    return {static_cast<unsigned>(round) << kFirstRoundBit | static_cast<unsigned>(Quality::of(quality) | seedId)};
  }
  /// The innermost seed wins. It is below every bid of its round for selection.
  static TPC_INLINE HitBid forWayBack(int round, int seedId) { return forSelection(round, 0, TieBreak::kMax - seedId); }

  [[nodiscard]] TPC_INLINE bool exists() const { return word != 0; }
  [[nodiscard]] TPC_INLINE bool equals(HitBid other) const { return word == other.word; }
  /// A chunk's threads may call this side by side.
  TPC_INLINE void raiseTo(HitBid other) { chunkMax(word, other.word); }
};

/// As raiseTo, for each lane's hit that is not kNone. No two lanes have the same.
template <class Real>
TPC_INLINE void raiseBids(HitBid* bids, Int<Real> hit, HitBid bid) {
  if constexpr (Lanes<Real>::kWidth == 1) {
    if (hit != kNone) bids[hit].raiseTo(bid);
  } else {
    // The array's margin takes the other lanes, since a branch for each would go at random.
    int* words = reinterpret_cast<int*>(&bids->word);
    scatter(words, hit, unsignedMax(gather(words, hit), Int<Real>(static_cast<int>(bid.word))), Int<Real>(1) > 0);
  }
}

struct Tracklet {
  /// By End: at the end hits, flying away from the rest.
  TrackState<float> end[2];
  float chi2;
  int seedId;
  int slice;
  int outerHit;
  /// The rows that the way back crossed, up to and with that of its last hit.
  int steps;
  /// The latest that it made.
  HitBid bid;
};

/// What a tracklet found in one row.
struct TrackletEntry {
  using Index = BitField<0, 28>;
  static_assert(Index::holds(kEventHitCapacity));
  /// A segment of an earlier round holds the hit.
  enum : int { kHeld = 1 << Index::kEnd };
  /// kNone for a row without a hit.
  int word;

  [[nodiscard]] TPC_INLINE bool hasHit() const { return word != kNone; }
  /// kNone has the bit kHeld too.
  [[nodiscard]] TPC_INLINE bool hasFreeHit() const { return (word & kHeld) == 0; }
  [[nodiscard]] TPC_INLINE int hit() const { return Index::in(word); }
  /// As hit(), for an entry that is known to have a free one.
  [[nodiscard]] TPC_INLINE int freeHit() const { return word; }
};

/// A tracklet has an entry for each row, from its outer end inward. They are written four at a time.
TPC_INLINE int entriesPerTracklet(int rows) { return rows + 3; }

}  // namespace tpctrack::kernels
