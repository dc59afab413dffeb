// Hands the next window of a time frame the clusters that it may need: those that were read out after this window's
// last collision, and that no segment which this window publishes has taken. So no track is cut or found twice.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// The frame's last window carries nothing.
TPC_INLINE int hitsToSift(const EventLayout& layout) { return layout.window.hasNext != 0 ? layout.hits() : 0; }

struct MarkLateHits {
  In<Hit> hits;
  In<EventLayout> layout;
  In<Settings::Frame> cuts;
  /// 1 or 0.
  Out<unsigned char> isCarried;

  [[nodiscard]] TPC_DEVICE int count() const { return hitsToSift(*layout); }

  template <class Real>
  TPC_INLINE void run(int first) const {
    const DriftWindow& window = layout->window;
    const ItemLanes<Real> lanes(first, count());
    const Real z = gather(&hits->z, lanes.item * wordsOf<Hit>());
    const auto firstLateZ = [&](int side) {
      return -window.shiftOf(side, window.endOwn - cuts->rangeMargin - window.fullDrift[side]);
    };
    // A blank hit has z = 0.
    const Mask<Real> isLate = z < min(firstLateZ(0), 0.0F) || z > max(firstLateZ(1), 0.0F);
    storeOnly(lanes.valid, &isCarried[first], bitWhere<Real>(isLate, 1));
  }
};

/// A segment that is carried is emptied, and so is not published.
struct SpendHits {
  /// The stubs follow its end.
  InOutList<SegmentData> segments;
  In<int> stubCount;
  In<int> entries;
  In<Hit> hits;
  In<GivenDelay> delays;
  In<DriftWindow> window;
  /// For each hit. Two segments that share one write the same.
  InOut<unsigned char> isCarried;

  [[nodiscard]] TPC_DEVICE int count() const { return window->hasNext != 0 ? segments.size() + *stubCount : 0; }

  TPC_DEVICE void run(int item) const {
    SegmentData& segment = segments[item];
    if (segment.hitCount == 0) return;
    if (delays[item].isCarried != 0) {
      segment.hitCount = 0;
      return;
    }
    // cm. No hit of a segment lies this far beyond both its ends, and most segments have no late hit at all.
    constexpr float kBeyondEnds = 20;
    const int* own = &entries[segment.firstEntry];
    const float latest = max(window->arrivalOf(hits[own[0]].z), window->arrivalOf(hits[own[segment.hitCount - 1]].z));
    if (latest + kBeyondEnds < window->endOwn) return;
    for (int i = 0; i < segment.hitCount; ++i) eventClear(isCarried[own[i]]);
  }
};

/// For a scan over runs of kHitsPerSieve hits.
struct CountCarried {
  In<unsigned char> isCarried;
  In<EventLayout> layout;

  [[nodiscard]] TPC_DEVICE int count() const { return (hitsToSift(*layout) + kHitsPerSieve - 1) / kHitsPerSieve; }

  [[nodiscard]] TPC_DEVICE int amount(int run) const {
    int carried = 0;
    for (int hit = run * kHitsPerSieve, end = min(hit + kHitsPerSieve, layout->hits()); hit < end; ++hit) {
      carried += isCarried[hit];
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
      if (runs.isCarried[hit] == 0) continue;
      carried[next++] = {hits[hit].x, hits[hit].y, hits[hit].z, hits[hit].tag, sources[hit].id, sources[hit].charge};
    }
  }
};

}  // namespace tpctrack::kernels
