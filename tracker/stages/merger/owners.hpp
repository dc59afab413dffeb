// Of all the tracks that list a shared cluster, one owns it: they bid for it, and the highest bid wins.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/output.hpp"
#include "tracker/records/track.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// A track that uses the hit beats one that does not, and then the longer wins, as far as Length can count.
struct OwnerBid {
  using Rank = BitField<0, 24>;
  /// In pairs of hits.
  using Length = FieldAbove<Rank, 6>;
  using IsUsed = FieldAbove<Length, 1>;
  static_assert(Rank::holds(kMostTracks));
  /// kNone for no bid.
  int word;

  static TPC_INLINE OwnerBid of(const TrackData& track, int rank, int clusterFlags) {
    return {IsUsed::of((clusterFlags & kClusterUsed) != 0 ? 1 : 0) |
            Length::of(min(track.usedHits / 2, int{Length::kMax})) | rank};
  }

  // Threads may call these side by side.
  TPC_INLINE void raiseTo(OwnerBid other) { eventMax(word, other.word); }
  /// A looper can pass through one hit twice, so a bid wins only once.
  TPC_INLINE bool isWonBy(OwnerBid other) {
    if (eventAdd(word, 0) != other.word) return false;
    eventOr(word, kNone);
    return true;
  }
};

struct ClearOwnerBids {
  /// For each hit.
  Out<OwnerBid> bids;
  In<EventLayout> layout;

  [[nodiscard]] TPC_DEVICE int count() const { return layout->hits(); }

  template <class Real>
  TPC_INLINE void run(int first) const {
    store(&bids[first].word, Int<Real>(kNone));
  }
};

/// The tracks in the order in which they lie, and where each goes in the output.
struct RankedTracks {
  InList<TrackData> tracks;
  /// Words of TrackEntry.
  In<int> entries;
  /// kNone for a track that is not published.
  In<int> rank;
  /// By rank.
  In<int> firstCluster;
  In<EventLayout> layout;
};

struct FlagOwners {
  RankedTracks ranked;
  /// These two as DescribeTracks leaves them.
  In<int> sharedCount;
  In<int> sharedHits;
  In<Hit> hits;
  In<DriftWindow> window;
  InOut<OwnerBid> bids;
  InOut<unsigned char> clusterFlags;

  [[nodiscard]] TPC_DEVICE int count() const { return ranked.tracks.size(); }

  TPC_DEVICE void run(int item) const {
    if (ranked.layout->outgrowsCache()) prefetchLater(item);
    for (int shared = 0; shared < sharedCount[item]; ++shared) {
      unsigned char& flags = flagsOf(item, shared);
      const OwnerBid own = OwnerBid::of(ranked.tracks[item], ranked.rank[item], flags);
      const int hit = hitOfEntry(entryOf(item, shared));
      if (bids[hit].isWonBy(own) && (window->isTimeKnown != 0 || !hits[hit].tag.isTakenBefore()))
        flags |= kClusterOwned;
    }
  }

 private:
  [[nodiscard]] TPC_INLINE const int& entryOf(int item, int shared) const {
    const int first = ranked.tracks[item].firstEntry;
    return ranked.entries[first + sharedHits[first + shared]];
  }
  [[nodiscard]] TPC_INLINE unsigned char& flagsOf(int item, int shared) const {
    return clusterFlags[ranked.firstCluster[ranked.rank[item]] + sharedHits[ranked.tracks[item].firstEntry + shared]];
  }

  TPC_INLINE void prefetchLater(int item) const {
    prefetchLine(&ranked.tracks.ahead(item, 12).firstEntry);
    prefetchLine(&sharedHits[ranked.tracks.ahead(item, 8).firstEntry]);
    const int later = min(item + 4, count() - 1);
    for (int i = 0; i < sharedCount[later]; ++i) {
      prefetchLine(&entryOf(later, i));
      prefetchLine(&flagsOf(later, i));
    }
    const int next = min(item + 2, count() - 1);
    for (int i = 0; i < sharedCount[next]; ++i) prefetchLine(&bids[hitOfEntry(entryOf(next, i))]);
  }
};

}  // namespace tpctrack::kernels
