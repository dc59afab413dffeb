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

struct FitTracks : OverTracks {
  template <class Real>
  static TPC_DEVICE void run(Workspace& w, int first) {
    const int lanes = sortedLanes<Real>(w, first, count(w));
    if (lanes == 0) return;
    for (int next = first + lanes, end = min(next + lanes, count(w)); next < end; ++next)
      warm(&w.tracks[w.order[next]]);
    FitPass<Real> pass(w, w.trackEntries.data());
    for (int lane = 0; lane < lanes; ++lane) {
      const Track& track = w.tracks[w.order[first + lane]].track;
      pass.setList(lane, static_cast<int>(track.firstCluster), static_cast<int>(track.clusterCount),
                   track.first.tanLambda, track.first.qOverPt);
    }
    const ListFit<Real> fit(w, pass);
    pass.laneUse.addTo(w.counts->laneUse[static_cast<int>(Stage::kFit)]);

    for (int lane = 0; lane < lanes; ++lane) {
      TrackData& data = w.tracks[w.order[first + lane]];
      data.track.first = publishedParameters(w, stateOfLane<kCoupled>(fit.first, lane), laneOf(fit.firstSlice, lane));
      data.track.last = publishedParameters(w, stateOfLane<kCoupled>(fit.last, lane), laneOf(fit.lastSlice, lane));
      data.track.chi2 = laneOf(fit.chi2, lane);
      data.usedHits = laneOf(fit.usedHits, lane);
      data.track.ndf = 2 * data.usedHits - (w.bend == 0 ? 4 : 5);
      // Without a momentum, a kink cannot be told from scattering.
      data.kink = w.bend != 0 && laneOf(fit.kinkChi2, lane) > w.settings.kink.chi2 ? laneOf(fit.kink, lane) : 0;
      data.pending = 0;
    }
  }
};

}  // namespace tpctrack::kernels
