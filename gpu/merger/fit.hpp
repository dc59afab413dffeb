// The final fit. A track with a kink, which is mostly a decay, is split there, and its parts are fitted anew.
#pragma once

#include "gpu/math/plane_parameters.hpp"
#include "gpu/merger/collect.hpp"

namespace tpctrack::kernel {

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
    ListFit<Real> fit(w, w.trackEntries.data());
    int lanes = 0;
    for (; lanes < Lanes<Real>::kWidth && first + lanes < count(w) && w.sortedKeys[first + lanes] != lastKey();
         ++lanes) {
      const Track& track = w.tracks[w.order[first + lanes]].track;
      fit.setList(lanes, static_cast<int>(track.firstCluster), static_cast<int>(track.clusterCount),
                  track.first.tanLambda, track.first.qOverPt);
    }
    if (lanes == 0) return;
    fit.run();

    const Geometry& geometry = *w.geometry;
    const auto published = [&](TrackState<float> state, int slice) {
      if (w.bend == 0) state.qOverPt = 0;
      return planeParameters(state, geometry.frame[sectorOf(geometry, slice)].angle, w.bend);
    };
    for (int lane = 0; lane < lanes; ++lane) {
      TrackData& data = w.tracks[w.order[first + lane]];
      data.track.first = published(stateOfLane(fit.first, lane), laneOf(fit.firstSlice, lane));
      data.track.last = published(stateOfLane(fit.last, lane), laneOf(fit.lastSlice, lane));
      data.track.chi2 = laneOf(fit.chi2, lane);
      data.usedHits = laneOf(fit.usedHits, lane);
      data.track.ndf = 2 * data.usedHits - (w.bend == 0 ? 4 : 5);
      data.kink = laneOf(fit.kinkChi2, lane) > w.settings.fit.kinkChi2 ? laneOf(fit.kink, lane) : 0;
      data.pending = 0;
    }
  }
};

/// A part that is too short to publish is dropped, so there are never more tracks than their hits allow.
struct SplitAtKinks {
  static TPC_DEVICE int bound(const Workspace& w) { return w.capacity.tracks; }
  /// The list grows while this runs.
  static TPC_DEVICE int count(const Workspace& w) { return w.counts->tracksBeforeSplit; }

  static TPC_DEVICE void run(Workspace& w, int item) {
    TrackData& whole = w.tracks[item];
    if (whole.kink == 0) return;
    const auto kink = static_cast<unsigned>(whole.kink);
    whole.kink = 0;
    whole.pending = 1;
    whole.track.flags |= kSplitAtKink;
    whole.name += whole.name % 8;
    TrackData after = whole;
    after.name += 1;
    after.track.first = whole.track.last;
    after.track.firstCluster += kink;
    after.track.clusterCount -= kink;
    whole.track.clusterCount = kink;

    const auto fewest = static_cast<unsigned>(fewestTrackHits(w.settings));
    if (kink < fewest) {
      whole = after;
    } else if (after.track.clusterCount >= fewest) {
      w.tracks[eventAdd(w.counts->tracks, 1)] = after;
    }
  }
};

struct BeginSplit {
  static TPC_DEVICE int bound(const Workspace& /*w*/) { return 1; }
  static TPC_DEVICE int count(const Workspace& /*w*/) { return 1; }
  static TPC_DEVICE void run(Workspace& w, int /*item*/) { w.counts->tracksBeforeSplit = w.counts->tracks; }
};

}  // namespace tpctrack::kernel
