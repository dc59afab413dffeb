// Of all the tracks that list a shared cluster, one owns it: they bid for it, and the highest bid wins.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/output.hpp"
#include "tracker/records/track.hpp"
#include "tracker/stages/slice/grid.hpp"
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

/// Only a loose hit can be shared, and a slice's loose hits are its first. The other bids are never touched.
struct ClearOwnerBids {
  /// For each hit.
  Out<OwnerBid> bids;
  In<EventLayout> layout;
  In<Geometry> geometry;
  In<SliceGrid> grids;
  In<int> looseStart;

  enum : int { kParts = 32 };

  [[nodiscard]] TPC_DEVICE int count() const {
    return layout->outgrowsCache() ? geometry->slices * kParts : geometry->slices;
  }

  template <class Real>
  TPC_INLINE void run(int item) const {
    const int parts = count() / geometry->slices;
    const int slice = item / parts;
    const int endCell = grids[slice].firstCell + grids[slice].cells(*geometry);
    const int first = layout->sliceStart[slice];
    const int loose = looseStart[(endCell + kCellsPerLooseCell - 1) >> kLooseCellBits] - first;
    const int start = loose * (item % parts) / parts;
    OwnerBid* own = &bids[first + start];
    dealOut(loose * (item % parts + 1) / parts - start, [own](int i) { own[i].word = kNone; });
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
  In<Hit> hits;
  In<DriftWindow> window;
  InOut<OwnerBid> bids;
  InOut<unsigned char> clusterFlags;

  [[nodiscard]] TPC_DEVICE int count() const { return ranked.tracks.size(); }

  template <class Real>
  TPC_DEVICE void run(int item) const {
    using L = Lanes<Real>;
    if (ranked.layout->outgrowsCache()) prefetchLater(item);
    const int rank = ranked.rank[item];
    if (rank == kNone) return;
    const TrackData& track = ranked.tracks[item];
    unsigned char* flags = &clusterFlags[ranked.firstCluster[rank]];
    // Whole vectors of flags would reach into those of a track that another thread has.
    for (int start = 0; start < track.hitCount; start += L::kWidth * Crew::kThreads) {
      const int first = start + Crew::thread();
      const Int<Real> given = loadFirst<Real>(track.hitCount - first, flags + first);
      const unsigned shared = crewBits((given & kClusterShared) > 0);
      Crew::meet();
      for (unsigned left = leadsCrew() ? shared : 0; left != 0; left &= left - 1) {
        const int i = start + lowestBit(left);
        const int hit = hitOfEntry(ranked.entries[track.firstEntry + i]);
        const bool wins = bids[hit].isWonBy(OwnerBid::of(track, rank, flags[i]));
        if (wins && (window->isTimeKnown != 0 || !hits[hit].tag.isTakenBefore())) flags[i] |= kClusterOwned;
      }
    }
  }

 private:
  TPC_INLINE void prefetchLater(int item) const {
    prefetchLine(&ranked.tracks.ahead(item, 8).firstEntry);
    const int later = min(item + 3, count() - 1);
    if (ranked.rank[later] == kNone) return;
    const TrackData& track = ranked.tracks[later];
    prefetch(&clusterFlags[ranked.firstCluster[ranked.rank[later]]], track.hitCount);
    prefetch(&ranked.entries[track.firstEntry], track.hitCount);
  }
};

}  // namespace tpctrack::kernels
