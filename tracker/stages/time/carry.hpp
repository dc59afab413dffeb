// Hands the next window of a time frame the clusters that it may need, so that no track is cut or found twice: those
// that were read out after this window's last collision, unless only segments that this window publishes hold them.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/records/track.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// What becomes of a hit. The odd ones are carried.
enum Fate : unsigned char {
  kEarly,
  kCarried,
  kSpent,
  /// A published track lists it too.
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
    storeOnly(lanes.valid, &fates[first], bitWhere<Real>(isLate, kCarried));
  }
};

/// What the kernels that change fates share.
struct Sifting {
  /// Words of TrackEntry.
  In<int> entries;
  In<GivenDelay> delays;
  In<DriftWindow> window;
  /// For each hit.
  InOut<unsigned char> fates;

  /// Most segments and tracks have none. The bounds are of corrected positions, and fates of measured ones.
  [[nodiscard]] TPC_INLINE bool mayHaveLateHits(const GivenDelay& given) const {
    return given.earliest + max(window->fullDrift[0], window->fullDrift[1]) + 2 * kMaxDistortion > window->endOwn;
  }

  TPC_INLINE void change(int firstEntry, int count, Fate from, Fate to) const {
    for (int i = firstEntry; i < firstEntry + count; ++i) eventReplace(fates[hitOfEntry(entries[i])], from, to);
  }
};

struct SpendHits {
  /// The stubs follow its end.
  InList<SegmentData> segments;
  In<int> stubCount;
  Sifting sifting;

  [[nodiscard]] TPC_DEVICE int count() const { return sifting.window->hasNext != 0 ? segments.size() + *stubCount : 0; }

  TPC_DEVICE void run(int item) const {
    if (sifting.delays[item].isCarried != 0 || !sifting.mayHaveLateHits(sifting.delays[item])) return;
    if (segments[item].hitCount > 0)
      sifting.change(segments[item].firstEntry, segments[item].hitCount, kCarried, kSpent);
  }
};

/// A segment that is carried takes its shared hits with it. It is emptied, and so is not published.
struct CarrySegments {
  /// The stubs follow its end.
  InOutList<SegmentData> segments;
  In<int> stubCount;
  Sifting sifting;

  [[nodiscard]] TPC_DEVICE int count() const { return sifting.window->hasNext != 0 ? segments.size() + *stubCount : 0; }

  TPC_DEVICE void run(int item) const {
    if (sifting.delays[item].isCarried == 0) return;
    SegmentData& segment = segments[item];
    sifting.change(segment.firstEntry, segment.hitCount, kSpent, kCarried);
    segment.hitCount = 0;
  }
};

/// A cluster has one owner in the whole frame.
struct MarkTakenHits {
  InList<TrackData> tracks;
  In<int> rankOfTrack;
  Sifting sifting;

  [[nodiscard]] TPC_DEVICE int count() const { return sifting.window->hasNext != 0 ? tracks.size() : 0; }

  TPC_DEVICE void run(int item) const {
    if (rankOfTrack[item] == kNone) return;
    const TrackData& track = tracks[item];
    if (!sifting.mayHaveLateHits(sifting.delays[segmentOfEnd(track.head)])) return;
    sifting.change(track.firstEntry, track.hitCount, kCarried, kCarriedAsTaken);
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
      carried += fates[hit] & 1;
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
      if ((runs.fates[hit] & 1) == 0) continue;
      const Hit& at = hits[hit];
      const HitTag<int> tag = at.tag.withTakenBefore(runs.fates[hit] == kCarriedAsTaken ? 1 : 0);
      carried[next++] = {at.x, at.y, at.z, tag, sources[hit].id, sources[hit].charge};
    }
  }
};

}  // namespace tpctrack::kernels
