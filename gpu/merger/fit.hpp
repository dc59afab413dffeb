// The final fit.
#pragma once

#include "gpu/merger/collect.hpp"

namespace tpctrack::kernels {

/// Tracks are listed as they come; no result depends on their places in the list.
struct OverTracks {
  static TPC_DEVICE int bound(const Workspace& w) { return w.capacity.tracks; }
  static TPC_DEVICE int count(const Workspace& w) { return w.counts->tracks; }
};

struct OrderFits : OverTracks {
  static TPC_DEVICE Key key(const Workspace& w, int item) {
    const Track& track = w.tracks[item].track;
    if (w.tracks[item].pending == 0) return lastKey();
    return fitOrderKey(w.trackEntries[static_cast<int>(track.firstCluster)], static_cast<int>(track.clusterCount));
  }
};

struct FitTracks : OverSorted<OrderFits> {
  template <class Real>
  static TPC_DEVICE void run(Workspace& w, int first, int end) {
    fitLists<Real, FitTracks>(w, first, end, Stage::kFit);
  }

  static TPC_INLINE const int* entries(const Workspace& w) { return w.trackEntries.data(); }
  static TPC_INLINE void warmItem(const Workspace& w, int item) { warm(&w.tracks[item]); }

  static TPC_INLINE HitList along(const Workspace& w, int item) {
    const Track& track = w.tracks[item].track;
    return {static_cast<int>(track.firstCluster), static_cast<int>(track.clusterCount), track.first.tanLambda,
            track.first.qOverPt};
  }
  static TPC_INLINE HitList back(const Workspace& w, int item) {
    const Track& track = w.tracks[item].track;
    return {static_cast<int>(track.firstCluster), static_cast<int>(track.clusterCount), -track.last.tanLambda,
            -track.last.qOverPt};
  }

  static TPC_INLINE void keepLast(Workspace& w, int item, const FittedEnd& end) {
    w.tracks[item].track.last = __builtin_bit_cast(TrackParameters, publishedParameters(w, end.track, end.slice));
  }
  static TPC_INLINE void keepFirst(Workspace& w, int item, FittedEnd end, const FitQuality& quality) {
    TrackData& data = w.tracks[item];
    reverse(end.track);
    data.track.first = __builtin_bit_cast(TrackParameters, publishedParameters(w, end.track, end.slice));
    data.track.chi2 = quality.chi2;
    data.usedHits = quality.usedHits;
    data.track.ndf = 2 * data.usedHits - (w.bend == 0 ? 4 : 5);
    // Without a momentum, a kink cannot be told from scattering.
    data.kink = w.bend != 0 && quality.kinkChi2 > w.settings.kink.chi2 ? quality.kink : 0;
    data.pending = 0;
  }
};

}  // namespace tpctrack::kernels
