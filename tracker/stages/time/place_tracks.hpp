// Puts each track's hits where its delay and the distortions say that they were made, for the fit.
#pragma once

#include "tracker/records/segment.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/stages/fit/place_hits.hpp"

namespace tpctrack::kernels {

struct PlaceTrackHits {
  InList<TrackData> tracks;
  HitPlacing placing;
  /// For each segment. It is not read if the time is known.
  In<GivenDelay> delays;
  In<DriftWindow> window;

  [[nodiscard]] TPC_DEVICE int count() const { return HitPlacing::itemsFor(tracks.size()); }

  template <class Real>
  TPC_DEVICE void run(int first, int end) const {
    if (first == 0) placing.writeBlank();
    for (int item = first; item < min(end, tracks.size()); ++item) {
      prefetchLater(item);
      const TrackData& track = tracks[item];
      const float delay = window->isTimeKnown != 0 ? 0 : delays[segmentOfEnd(track.head)].delay;
      const Real shifts[2] = {window->shiftOf(0, delay), window->shiftOf(1, delay)};
      placing.place<Real>(
          track.firstEntry, track.hitCount,
          [&](const HitLanes<Real>& hit) { return select(hit.z < 0.0F, shifts[0], shifts[1]); },
          [](const HitLanes<Real>& hit) { return hit.z; });
    }
  }

 private:
  TPC_INLINE void prefetchLater(int item) const {
    prefetchLine(&tracks[item + 4].firstEntry);
    const TrackData& later = tracks.ahead(item, 2);
    prefetch(&placing.entries[later.firstEntry], later.hitCount);
    const TrackData& next = tracks.ahead(item, 1);
    const int* entries = &placing.entries[next.firstEntry];
    for (int i = 0; i < next.hitCount; i += 2) prefetchLine(&placing.hits[hitOfEntry(entries[i])]);
  }
};

}  // namespace tpctrack::kernels
