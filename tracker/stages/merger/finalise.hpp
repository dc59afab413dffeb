// Sorts the tracks by qOverPt, and publishes their clusters, flags and dE/dx.
#pragma once

#include "tracker/math/truncated_mean.hpp"
#include "tracker/records/group_fit.hpp"
#include "tracker/records/hit.hpp"
#include "tracker/stages/merger/owners.hpp"

namespace tpctrack::kernels {

/// It drops the tracks that are not to be published.
struct OrderTracks {
  InList<TrackData> tracks;
  In<int> isTrackSound;
  In<TrackModel> model;
  In<Settings::Fit> cuts;
  InOut<int> failedFits;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    const TrackData& track = tracks[item];
    if (track.hitCount == 0) return lastKey();
    if (isTrackSound[item] == 0) {
      eventAdd(*failedFits, 1);
      return lastKey();
    }
    const float qOverPt = model->measuresMomentum() ? -track.end[kFirstEnd].qOverPt : 0;
    const bool soft = abs(qOverPt) * cuts->softPt > 1;
    if (track.usedHits < (soft ? cuts->minSoftClusters : cuts->minClusters)) return lastKey();
    return makeKey(sortableBits(qOverPt + 0.0F), static_cast<unsigned>(track.id.word));
  }
};

struct DescribeTracks {
  RankedTracks ranked;
  In<StoredGroupFit> groupFits;
  In<HitSource> sources;
  In<Geometry> geometry;
  In<TrackModel> model;
  In<Settings::Fit> cuts;
  /// All but their parameters and their collision.
  Out<Track> published;
  Out<unsigned> clusterIds;
  /// No shared cluster has an owner yet.
  Out<unsigned char> clusterFlags;
  /// For each hit. The tracks bid for their shared ones.
  InOut<OwnerBid> bids;

  [[nodiscard]] TPC_DEVICE int count() const { return ranked.tracks.size(); }

  template <class Real>
  TPC_DEVICE void run(int item) const {
    if (ranked.layout->outgrowsCache()) prefetchLater(item);
    const int rank = ranked.rank[item];
    if (rank != kNone) describe<Real>(ranked.tracks[item], rank);
  }

 private:
  /// The median of three hits near its start, for the truncated mean to centre its bins on.
  [[nodiscard]] TPC_INLINE float typicalChargePerCm(const TrackData& track) const {
    const auto chargeOf = [&](int i) { return sources[hitOfEntry(ranked.entries[track.firstEntry + i])].charge; };
    const float a = chargeOf(0);
    const float b = chargeOf(track.hitCount / 8);
    float typical = clamp(chargeOf(track.hitCount / 16), min(a, b), max(a, b));
    for (int i = 0; typical == 0 && i < track.hitCount; ++i) typical = chargeOf(i);
    return typical * loadHitFits<float>(&groupFits[track.firstEntry]).inversePath;
  }

  template <class Real>
  TPC_INLINE void describe(const TrackData& track, int rank) const {
    using L = Lanes<Real>;
    const int* entries = &ranked.entries[track.firstEntry];
    const StoredGroupFit* fits = &groupFits[track.firstEntry];
    const int hitCount = track.hitCount;
    const int firstCluster = ranked.firstCluster[rank];
    const int firstOfSecondSide = ranked.layout->sliceStart[geometry->sectors];
    unsigned* ids = &clusterIds[firstCluster];
    unsigned char* flags = &clusterFlags[firstCluster];
    TruncatedMean<Real> chargePerCm(typicalChargePerCm(track));
    Int<Real> lowestHit = firstOfSecondSide;
    Int<Real> highestHit = 0;
    // A part of a split track may start where the whole turned back.
    TrackEntry<Int<Real>> allButFirst{0};
    for (int start = 0; start < hitCount; start += L::kWidth * Crew::kThreads) {
      const int left = hitCount - start - Crew::thread();
      const int first = hitCount - max(left, 1);
      const Int<Real> index = L::iota() + first;
      const Mask<Real> valid = L::iota() < left;
      const TrackEntry<Int<Real>> entry{select(valid, L::load(entries + first), Int<Real>(hitOfEntry(entries[0])))};
      const HitSourceLanes<Real> source = gatherSources<Real>(sources.data(), entry.hit());
      const HitFit<Real> hit = loadHitFits<Real>(fits + first);
      storeFirst(left, ids + first, source.id);
      storeFirst(left, flags + first,
                 bitWhere<Real>(hit.isUsed, kClusterUsed) |
                     select(hit.isShared, Int<Real>(kClusterShared), Int<Real>(kClusterOwned)));
      // A shared cluster holds two tracks' charge, which says nothing of either.
      chargePerCm.add(source.charge * hit.inversePath, valid && hit.isUsed && !hit.isShared);
      lowestHit = min(lowestHit, entry.hit());
      highestHit = max(highestHit, entry.hit());
      allButFirst.word = allButFirst.word | zeroUnless(index > 0, entry.word);
      for (unsigned lanes = laneBits(valid && hit.isShared); lanes != 0; lanes &= lanes - 1) {
        const int i = first + lowestBit(lanes);
        bids[hitOfEntry(entries[i])].raiseTo(OwnerBid::of(track, rank, flags[i]));
      }
    }
    const float dEdx = chargePerCm.ofLowest(cuts->dEdxFraction);
    const bool crosses =
        crewBits(lowestHit < firstOfSecondSide) != 0 && crewBits(highestHit > firstOfSecondSide - 1) != 0;
    const bool turnsBack = crewBits(allButFirst.turnsBack()) != 0;
    if (!leadsCrew()) return;

    Track& out = published[rank];
    out.chi2 = track.chi2;
    out.ndf = 2 * track.usedHits - (model->measuresMomentum() ? kParameters : kParameters - 1);
    out.firstCluster = static_cast<unsigned>(firstCluster);
    out.clusterCount = static_cast<unsigned>(hitCount);
    out.flags = track.flags;
    if (!model->measuresMomentum()) out.flags |= kMomentumNotMeasured;
    if (crosses) out.flags |= kCrossesCentralElectrode;
    if (turnsBack) out.flags |= kLooper;
    out.time = {};
    out.mass = track.particle.mass;
    out.chargeNumber = truncate(track.particle.chargeNumber);
    out.dEdx = dEdx;
  }

  TPC_INLINE void prefetchLater(int item) const {
    prefetchLine(&ranked.tracks[item + 4].firstEntry);
    const TrackData& later = ranked.tracks.ahead(item, 2);
    prefetch(&ranked.entries[later.firstEntry], later.hitCount);
    prefetch(&groupFits[later.firstEntry], later.hitCount);
    const int next = min(item + 1, count() - 1);
    const int rank = ranked.rank[next];
    if (rank == kNone) return;
    const int hits = ranked.tracks[next].hitCount;
    const int* entries = &ranked.entries[ranked.tracks[next].firstEntry];
    for (int i = 0; i < hits; i += 4) prefetchLine(&sources[hitOfEntry(entries[i])]);
    prefetch(&clusterIds[ranked.firstCluster[rank]], hits);
    prefetch(&clusterFlags[ranked.firstCluster[rank]], hits);
    prefetchLine(&published[rank].ndf);
  }
};

}  // namespace tpctrack::kernels
