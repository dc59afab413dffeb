// Picks up the hits that following passed over. Once every round is done, a free hit near a segment's path in a row
// where it has none belongs to no other track, so it is taken from further away than following dares.
#pragma once

#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

/// The base of a kernel that visits each segment of a batch, by Visit::segment(w, segment).
template <class Visit>
struct OverSliceSegments : OverSlices {
  enum : int { kPhases = 1 };
  struct Shared {};
  struct Private {};

  static TPC_INLINE void phase(int /*number*/, Workspace& w, BlockThread t, Shared& /*shared*/, Private& /*own*/) {
    const int slice = w.firstSlice + t.block;
    for (int i = t.thread; i < w.counts->slice[slice].segments; i += t.threads) {
      Visit::segment(w, w.sliceSegments[w.firstSegmentOf(slice) + i]);
    }
  }
};

/// The selector leaves kNone for a hole, between two hits. Holes that stay empty are closed up.
struct FillHoles : OverSliceSegments<FillHoles> {
  static TPC_DEVICE void segment(Workspace& w, SegmentData& segment) {
    int* entries = &w.segmentEntries[segment.firstEntry];
    int kept = 0;
    for (int i = 0, count = segment.hitCount; i < count; ++i) {
      int entry = entries[i];
      if (entry == kNone) {
        entry = nearestFree(w, segment, w.hits[entries[kept - 1]], w.hits[entries[i + 1]]);
        if (entry == kNone) continue;
        entry |= kEntryPickedUp;
      }
      entries[kept++] = entry;
    }
    segment.hitCount = kept;
  }

 private:
  static TPC_DEVICE int nearestFree(const Workspace& w, const SegmentData& segment, const Hit& below,
                                    const Hit& above) {
    const Geometry& geometry = *w.geometry;
    const int row = rowOfTag(below.tag) + 1;
    const GridView<float> grid(w, segment.slice, row);
    const float belowX = geometry.place[row - 1].x;
    const float perCm = 1 / (geometry.place[row + 1].x - belowX);
    Crossing<float> crossing;
    crossing.slopeY = (above.y - below.y) * perCm;
    crossing.slopeZ = (above.z - below.z) * perCm;
    const PairYz<float> at{fma(crossing.slopeY, grid.x - belowX, below.y),
                           fma(crossing.slopeZ, grid.x - belowX, below.z)};
    Region<float> region;
    region.enter(geometry, row);
    const PairYz<float> variance = region.clusterVariance(geometry, at.z, crossing);
    if (!(variance.y * variance.z < square(w.settings.select.pickUpArea))) return kNone;

    float least = w.settings.select.pickUpChi2;
    const Window<float> window(w, grid, at, {sqrt(variance.y * least), sqrt(variance.z * least)}, true);
    int best = kNone;
    for (int i = 0; window.has(i); ++i) {
      const Hit& hit = w.hits[window.hit(i)];
      if (hit.tag >= kOneHolder) continue;
      const float chi2 = square(hit.y - at.y) / variance.y + square(hit.z - at.z) / variance.z;
      best = chi2 < least ? window.hit(i) : best;
      least = min(chi2, least);
    }
    return best;
  }
};

struct ClaimPickedUp : OverSliceSegments<ClaimPickedUp> {
  static TPC_DEVICE void segment(Workspace& w, const SegmentData& segment) {
    int* entries = &w.segmentEntries[segment.firstEntry];
    for (int i = 0, count = segment.hitCount; i < count; ++i) {
      if ((entries[i] & kEntryPickedUp) == 0) continue;
      entries[i] &= kHitBits;
      batchAdd(w.hits[entries[i]].tag, kOneHolder);
    }
  }
};

}  // namespace tpctrack::kernels
