// Gives a list of hits a copy of each at its true position, for the fit to read in their place. Two tracks of
// different times may share a hit, so each has its own copy.
#pragma once

#include "tracker/records/track.hpp"
#include "tracker/stages/distortions.hpp"

namespace tpctrack::kernels {

struct HitPlacing {
  /// Words of TrackEntry.
  In<int> entries;
  In<Hit> hits;
  In<Geometry> geometry;
  Distortions distortions;
  /// Both lie beside the entries. Each placed entry names the copy beside it.
  Out<int> placedEntries;
  Out<Hit> placedHits;

  /// A batch's events all read the first one's blank, so a kernel with no list to place still runs once, to write it.
  static TPC_INLINE int itemsFor(int lists) { return max(lists, 1); }
  TPC_INLINE void writeBlank() const { placedHits[kNone] = {}; }

  /// A hit's z rises by shiftOf(hit). Its correction is looked up at trueZOf(hit), which is given the hit after that.
  template <class Real, class ShiftOf, class TrueZOf>
  TPC_INLINE void place(int firstEntry, int count, ShiftOf shiftOf, TrueZOf trueZOf) const {
    using L = Lanes<Real>;
    using Entry = TrackEntry<Int<Real>>;
    for (int first = firstEntry, end = firstEntry + count; first < end; first += L::kWidth) {
      const Int<Real> index = L::iota() + first;
      const Mask<Real> valid = index < end;
      const Entry entry{select(valid, L::load(&entries[first]), Int<Real>(entries[first]))};
      HitLanes<Real> hit = gatherHits<Real>(hits.data(), entry.hit());
      hit.z = hit.z + shiftOf(hit);
      if (distortions.exist()) {
        const Correction<Real> by = distortions.at<Real>(*geometry, hit.tag.slice(), hit.x, hit.y, trueZOf(hit));
        hit = {hit.x + by.x, hit.y + by.y, hit.z + by.z, hit.tag};
      }
      scatterRecord(placedHits.data(), index, Four<Real>{{hit.x, hit.y, hit.z, realOf(hit.tag.word)}}, valid);
      storeFirst(end - first, &placedEntries[first], entry.word - entry.hit() + index);
    }
  }
};

}  // namespace tpctrack::kernels
