// A track with a kink, which is mostly a decay, is split there, and its parts are fitted anew.
#pragma once

#include "tracker/stages/fit/fit_pass.hpp"
#include "tracker/stages/fit/published_parameters.hpp"

namespace tpctrack::kernels {

/// A track's direction and momentum on one side of a kink.
struct Heading {
  float cosPhi;
  float sinPhi;
  float tanLambda;
  float qOverPt;
  float variancePhi;
  float varianceTanLambda;
  float varianceQOverPt;
};

/// What is left of a real detector's distortions also lowers chi2 when a track is cut in two. So both parts are fitted
/// up to the kink, which stands only if they differ in direction or momentum by more than distortions explain.
struct ConfirmKinks {
  InList<int> kinked;
  Fitting fitting;
  In<Settings::Kink> cuts;
  InOut<TrackData> tracks;
  /// Scratch, for each of `kinked`.
  Out<Heading> beforeKink;

  [[nodiscard]] TPC_DEVICE int count() const { return kinked.size(); }

  template <class Real>
  static TPC_DEVICE void runBatch(KernelBatch<ConfirmKinks> batch, int first, int end) {
    Part<Real, 1> before(batch);
    walkItems<Real>(before, first, end, *batch.first().fitting.laneUse);
    Part<Real, -1> after(batch);
    walkItems<Real>(after, first, end, *batch.first().fitting.laneUse);
  }

 private:
  template <class Real, int Direction>
  class Part {
   public:
    TPC_INLINE explicit Part(KernelBatch<ConfirmKinks> batch) : batch_(batch), pass_(batch.first().fitting) {}

    TPC_INLINE bool start(int lane, int turn) {
      if (!batch_.has(turn)) return false;
      const ConfirmKinks& own = batch_.of(turn);
      const int item = batch_.itemOf(turn);
      const TrackData& track = own.tracks[own.kinked[item]];
      HitList list = hitListOf<Direction>(track);
      // A fit that loses many hits has met a step in position, such as where two tracks were joined.
      if (list.count - track.usedHits > own.cuts->maxLostHits) return false;
      const int hits = min(Direction > 0 ? track.kink : list.count - track.kink, own.cuts->maxHits);
      list.firstEntry += Direction > 0 ? track.kink - hits : track.kink;
      list.count = Direction > 0 ? hits + 1 : hits;
      pass_.start(lane, own.fitting, list);
      return true;
    }

    TPC_INLINE void finish(int lane, int turn) {
      const ConfirmKinks& own = batch_.of(turn);
      const int item = batch_.itemOf(turn);
      FittedEnd end = pass_.finish(lane);
      TrackState<float>& state = end.track;
      moveToHit(*own.fitting.model, state, end.x);
      if (Direction < 0) reverse(state);
      const Heading heading{state.cosPhi,
                            state.sinPhi,
                            state.tanLambda,
                            state.qOverPt,
                            state.cov(kPhi, kPhi),
                            state.cov(kTanLambda, kTanLambda),
                            state.cov(kQOverPt, kQOverPt)};
      if (Direction > 0) {
        own.beforeKink[item] = heading;
      } else if (!own.differ(own.beforeKink[item], heading)) {
        own.tracks[own.kinked[item]].kink = 0;
      }
    }

    TPC_INLINE Mask<Real> step(Mask<Real> /*busy*/) { return pass_.step(LargestGroup{}).goesOn; }

   private:
    KernelBatch<ConfirmKinks> batch_;
    FitPass<Real, Direction> pass_;
  };

  [[nodiscard]] TPC_INLINE bool differ(const Heading& a, const Heading& b) const {
    const auto chi2Of = [](float change, float variance, float floor) {
      return square(change) / fma(floor, floor, variance);
    };
    return chi2Of(fma(a.cosPhi, b.sinPhi, -(a.sinPhi * b.cosPhi)), a.variancePhi + b.variancePhi,
                  cuts->distortionAngle) +
               chi2Of(b.tanLambda - a.tanLambda, a.varianceTanLambda + b.varianceTanLambda, cuts->distortionAngle) +
               chi2Of(b.qOverPt - a.qOverPt, a.varianceQOverPt + b.varianceQOverPt,
                      cuts->distortionCurvature / abs(fitting.model->curvatureScale)) >
           cuts->confirmChi2;
  }
};

/// A part that is too short to publish is dropped, so there are never more tracks than their hits allow.
struct SplitAtKinks {
  InList<int> kinked;
  In<int> entries;
  In<Settings::Fit> fitCuts;
  GrowingList<TrackData> tracks;

  [[nodiscard]] TPC_DEVICE int count() const { return kinked.size(); }

  TPC_DEVICE void run(int item) const {
    TrackData& before = tracks[kinked[item]];
    const int kink = before.kink;
    if (kink == 0) return;
    before.kink = 0;
    before.needsFit = 1;
    before.flags |= kSplitAtKink;
    TrackData after = before;
    after.id = before.id.partAfterKink();
    after.end[kFirstEnd] = before.end[kLastEnd];
    reverse(after.end[kFirstEnd]);
    after.firstEntry += kink;
    after.hitCount -= kink;
    before.id = before.id.partBeforeKink();
    before.hitCount = kink;
    trimShortLegs(entries.data(), fitCuts->minLegHits, before.firstEntry, before.hitCount);
    trimShortLegs(entries.data(), fitCuts->minLegHits, after.firstEntry, after.hitCount);

    const int fewest = fewestTrackHits(*fitCuts);
    if (before.hitCount < fewest) {
      before = after;
    } else if (after.hitCount >= fewest) {
      tracks[eventAdd(*tracks.count, 1)] = after;
    }
  }
};

}  // namespace tpctrack::kernels
