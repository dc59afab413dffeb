// Hands the next window of a time frame the clusters that it may need, so that no track is cut or found twice: those
// that were read out after this window's last collision, but for those that one published segment holds alone.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/records/track.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// What becomes of a hit.
enum Fate : unsigned char {
  kStays,
  kCarried,
  /// A published track owns it.
  kCarriedAsTaken,
};

/// The frame's last window carries nothing.
TPC_INLINE int hitsToSift(const EventLayout& layout) { return layout.window.hasNext != 0 ? layout.hits() : 0; }

struct MarkLateHits {
  In<Hit> hits;
  In<EventLayout> layout;
  In<Settings::Frame> cuts;
  Out<unsigned char> fates;

  [[nodiscard]] TPC_DEVICE int count() const { return hitsToSift(*layout); }

  template <class Real>
  TPC_INLINE void run(int first) const {
    const DriftWindow& window = layout->window;
    const ItemLanes<Real> lanes(first, count());
    const Real z = gatherHits<Real>(hits.data(), lanes.item).z;
    const auto firstLateZ = [&](int side) {
      return -window.shiftOf(side, window.endOwn - cuts->rangeMargin - window.fullDrift[side]);
    };
    // A blank hit has z = 0.
    const Mask<Real> isLate = z < min(firstLateZ(0), 0.0F) || z > max(firstLateZ(1), 0.0F);
    storeFirst(count() - first, &fates[first], bitWhere<Real>(isLate, kCarried));
  }
};

/// Most segments and tracks have none. The bounds are of corrected positions, and fates of measured ones.
TPC_INLINE bool mayHaveLateHits(const DriftWindow& window, const GivenDelay& given) {
  return given.earliest + max(window.fullDrift[0], window.fullDrift[1]) + 2 * kMaxDistortion > window.endOwn;
}

/// A segment that is published spends the hits that it alone holds. One that is carried is emptied.
struct SpendHits {
  /// The stubs follow its end.
  InOutList<SegmentData> segments;
  In<int> stubCount;
  In<int> entries;
  In<Hit> hits;
  In<GivenDelay> delays;
  In<DriftWindow> window;
  InOut<unsigned char> fates;

  [[nodiscard]] TPC_DEVICE int count() const { return window->hasNext != 0 ? segments.size() + *stubCount : 0; }

  TPC_DEVICE void run(int item) const {
    SegmentData& segment = segments[item];
    if (delays[item].isCarried != 0) segment.hitCount = 0;
    if (!mayHaveLateHits(*window, delays[item])) return;
    for (int i = 0; i < segment.hitCount; ++i) {
      const int hit = entries[segment.firstEntry + i];
      if (!hits[hit].tag.isShared()) fates[hit] = kStays;
    }
  }
};

/// A shared cluster has one owner in the whole frame.
struct MarkTakenHits {
  InList<TrackData> tracks;
  /// Words of TrackEntry.
  In<int> entries;
  In<int> rankOfTrack;
  In<Track> published;
  In<unsigned char> clusterFlags;
  In<GivenDelay> delays;
  In<DriftWindow> window;
  InOut<unsigned char> fates;

  [[nodiscard]] TPC_DEVICE int count() const { return window->hasNext != 0 ? tracks.size() : 0; }

  TPC_DEVICE void run(int item) const {
    const TrackData& track = tracks[item];
    if (rankOfTrack[item] == kNone || !mayHaveLateHits(*window, delays[segmentOfEnd(track.head)])) return;
    const unsigned char* flags = &clusterFlags[static_cast<int>(published[rankOfTrack[item]].firstCluster)];
    for (int i = 0; i < track.hitCount; ++i) {
      if ((flags[i] & kClusterShared) == 0 || (flags[i] & kClusterOwned) == 0) continue;
      unsigned char& fate = fates[hitOfEntry(entries[track.firstEntry + i])];
      if (fate == kCarried) fate = kCarriedAsTaken;
    }
  }
};

/// For a scan over runs of kHitsPerSieve hits.
struct CountCarried {
  In<unsigned char> fates;
  In<EventLayout> layout;

  [[nodiscard]] TPC_DEVICE int count() const { return (hitsToSift(*layout) + kHitsPerSieve - 1) / kHitsPerSieve; }

  [[nodiscard]] TPC_DEVICE int amount(int run) const {
    int carried = 0;
    for (int hit = run * kHitsPerSieve, end = min(hit + kHitsPerSieve, layout->hits()); hit < end; ++hit) {
      carried += fates[hit] != kStays ? 1 : 0;
    }
    return carried;
  }
};

struct ListCarried {
  /// For each run, from the scan.
  In<int> carriedBefore;
  CountCarried runs;
  In<Hit> hits;
  In<HitSource> sources;
  /// By slice, and within a slice in any order.
  OutList<CarriedCluster> carried;

  [[nodiscard]] TPC_DEVICE int count() const { return runs.count(); }

  TPC_DEVICE void run(int run) const {
    if (run == 0) *carried.count = carriedBefore[count()];
    for (int hit = run * kHitsPerSieve, next = carriedBefore[run]; next < carriedBefore[run + 1]; ++hit) {
      if (runs.fates[hit] == kStays) continue;
      const Hit& at = hits[hit];
      const HitTag<int> tag = at.tag.withTakenBefore(runs.fates[hit] == kCarriedAsTaken ? 1 : 0);
      carried[next++] = {at.x, at.y, at.z, tag, sources[hit].id, sources[hit].charge};
    }
  }
};

}  // namespace tpctrack::kernels
