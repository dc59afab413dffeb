// A track with a kink, which is mostly a decay, is split there, and its parts are fitted anew.
#pragma once

#include "gpu/merger/fit.hpp"

namespace tpctrack::kernels {

struct OrderKinks : OverTracks {
  static TPC_DEVICE Key key(const Workspace& w, int item) {
    const TrackData& data = w.tracks[item];
    if (data.kink == 0) return lastKey();
    const int after = static_cast<int>(data.track.clusterCount) - data.kink;
    return static_cast<Key>(min(max(data.kink, after) / 32, 255) << 8 | min(data.kink / 8, 255));
  }
};

/// What is left of a real detector's distortions also lowers chi2 when a track is cut in two. So both parts are fitted
/// up to the kink, which stands only if they differ in direction or momentum by more than distortions explain.
struct ConfirmKinks : OverTracks {
  template <class Real>
  static TPC_DEVICE void run(Workspace& w, int first) {
    const int lanes = sortedLanes<Real>(w, first, count(w));
    if (lanes == 0) return;
    FitPass<Real> before(w, w.trackEntries.data());
    FitPass<Real> after(w, w.trackEntries.data());
    for (int lane = 0; lane < lanes; ++lane) {
      const TrackData& data = w.tracks[w.order[first + lane]];
      const Track& track = data.track;
      const int kink = static_cast<int>(track.firstCluster) + data.kink;
      const int hitsBefore = min(data.kink, static_cast<int>(kMaxHits));
      const int hitsAfter = min(static_cast<int>(track.clusterCount) - data.kink, static_cast<int>(kMaxHits));
      before.setList(lane, kink - hitsBefore, hitsBefore + 1, track.first.tanLambda, track.first.qOverPt);
      after.setList(lane, kink, hitsAfter, -track.last.tanLambda, -track.last.qOverPt);
    }
    const auto ignore = [](const FitStep<Real>& /*step*/) {};
    before.template run<1>(LargestGroup{}, ignore);
    after.template run<-1>(LargestGroup{}, ignore);
    reverse(after.track);

    const Settings::Kink& cuts = w.settings.kink;
    const TrackState<Real>& a = before.track;
    const TrackState<Real>& b = after.track;
    const auto chi2Of = [&](int parameter, Real change, Real floor) {
      return square(change) / fma(floor, floor, a.cov(parameter, parameter) + b.cov(parameter, parameter));
    };
    const Real chi2 = chi2Of(kPhi, fma(a.cosPhi, b.sinPhi, -(a.sinPhi * b.cosPhi)), cuts.distortionAngle) +
                      chi2Of(kTanLambda, b.tanLambda - a.tanLambda, cuts.distortionAngle) +
                      chi2Of(kQOverPt, b.qOverPt - a.qOverPt, cuts.distortionCurvature / abs(w.bend));
    for (int lane = 0; lane < lanes; ++lane) {
      TrackData& data = w.tracks[w.order[first + lane]];
      // A fit that loses many hits has met a step in position, such as where two tracks were joined.
      const bool lostHits = static_cast<int>(data.track.clusterCount) - data.usedHits > cuts.maxLostHits;
      if (!lostHits && !(laneOf(chi2, lane) > cuts.confirmChi2)) data.kink = 0;
    }
  }

 private:
  /// Hits further from the kink than this add little.
  enum : int { kMaxHits = 80 };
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

struct BeginSplit : Once {
  static TPC_DEVICE void run(Workspace& w, int /*item*/) { w.counts->tracksBeforeSplit = w.counts->tracks; }
};

}  // namespace tpctrack::kernels
