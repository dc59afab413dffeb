// The tracklet constructor. It fits a seed, follows it outward to its end, and then goes back over the whole track
// to its inner end. Only the way back, on which the filter knows the track best, chooses the hits.
//
//   inner end <-------------------------------.
//                          seed ====---------'  outer end
#pragma once

#include "gpu/slice/chains.hpp"
#include "gpu/slice/row_search.hpp"

namespace tpctrack::kernel {

/// A tracklet's entries are a step apart by kMaxLanes, so that a vector of tracklets writes a step with one store.
TPC_INLINE int* entriesOfTracklet(const Workspace& w, int tracklet) {
  return &w.trackletEntries[tracklet / kMaxLanes * kMaxLanes * w.geometry->rows + tracklet % kMaxLanes];
}

template <class Real>
struct Follower {
  /// At the latest hit.
  TrackState<Real> track;
  Real offsetX;
  Real chi2;
  Int<Real> slice;
  Int<Real> row;
  /// Steps up to and with the latest hit.
  Int<Real> steps;

  /// Follows from `firstRow` on. Writes each step's entry, if there is a place for them.
  TPC_DEVICE void follow(const Workspace& w, Mask<Real> active, Int<Real> firstRow, int direction, int* entries) {
    const Settings::Follow& cuts = w.settings.follow;
    const int rows = w.geometry->rows;
    Int<Real> misses = 0;
    Int<Real> claimedRun = 0;
    chi2 = 0.0F;
    steps = 0;
    for (int step = 0;; ++step) {
      const Int<Real> wantedRow = firstRow + step * direction;
      const Int<Real> next = clamp(wantedRow, Int<Real>(0), Int<Real>(rows - 1));
      active = active && next == wantedRow && misses < cuts.maxMisses && claimedRun < cuts.maxClaimedRun;
      if (!any(active)) break;

      const GridView<Real> grid(w, slice, next);
      RowStep<Real> on(w, track, select(active, grid.x + offsetX, track.x), next);
      active = active && on.reached && abs(on.track.y) < grid.halfWidth + 1.0F;
      const Int<Real> best = on.search(w, grid, active);
      const Mask<Real> found = best != kNone;
      const Quad<Real> hit = gatherQuad(w.hits.data(), best);
      const Mask<Real> claimed = bitsOf(hit.d) > kOneHolder - 1;
      misses = select(found, Int<Real>(0), countWhere<Real>(on.isInActiveArea(grid), misses));
      claimedRun = select(found && !claimed, Int<Real>(0), countWhere<Real>(claimed, claimedRun));
      if (entries != nullptr) store(entries + step * kMaxLanes, select(claimed, best | kEntryClaimed, best));

      chi2 = select(found, chi2 + on.addHit(w, hit), chi2);
      assignWhere(found, track, on.track);
      offsetX = select(found, hit.a - grid.x, offsetX);
      row = select(found, next, row);
      steps = select(found, Int<Real>(step + 1), steps);
    }
  }
};

struct FollowSeeds : OverSeeds {
  int round;

  template <class Real>
  TPC_DEVICE void run(Workspace& w, int first) const {
    const int lanes = min(static_cast<int>(Lanes<Real>::kWidth), w.seedCount - first);
    const Mask<Real> valid = Lanes<Real>::iota() < lanes;
    Follower<Real> follower;
    fitSeeds(w, select(valid, Lanes<Real>::iota() + first, Int<Real>(first)), follower);
    follower.follow(w, valid, follower.row + 1, 1, nullptr);
    TrackState<Real> outer = follower.track;

    // The way back counts the same hits again, so what they told is mostly forgotten.
    reverse(follower.track);
    TPC_UNROLL
    for (Real& element : follower.track.covariance) element = element * square(w.settings.follow.returnErrorScale);
    follower.follow(w, valid, follower.row, -1, entriesOfTracklet(w, first));

    // The outer end was fitted from the seed alone; the whole track knows the curvature and the dip better.
    const TrackState<Real>& inner = follower.track;
    const float knee = w.settings.model.kneeChi2;
    TrackState<Real> spread = inner;
    const Real length = abs(outer.x - inner.x) + abs(outer.y - inner.y);
    const Kinematics<Real> kinematics = kinematicsOf(inner, w.followMaterial);
    addScattering<false>(spread, kinematics, length, w.followMaterial);
    const Real loss = momentumLoss(kinematics, length, w.followMaterial) * inner.qOverPt;
    constrain<kQOverPt>(outer, -inner.qOverPt - outer.qOverPt, fma(loss, loss, spread.cov(kQOverPt, kQOverPt)), knee);
    constrain<kTanLambda>(outer, -inner.tanLambda - outer.tanLambda, spread.cov(kTanLambda, kTanLambda), knee);

    for (int lane = 0; lane < lanes; ++lane) {
      const Seed& seed = w.seeds[first + lane];
      w.tracklets[first + lane] = {{stateOfLane(inner, lane), stateOfLane(outer, lane)},
                                   laneOf(follower.chi2, lane),
                                   seed.name,
                                   seed.slice,
                                   seedsFit(w, seed.slice) ? laneOf(follower.steps, lane) : 0,
                                   0};
    }
  }

 private:
  template <class Real>
  TPC_INLINE void fitSeeds(const Workspace& w, Int<Real> seed, Follower<Real>& follower) const {
    const Int<Real> at = seed * static_cast<int>(sizeof(Seed) / sizeof(int));
    const Int<Real> count = gather(&w.seeds->count, at);
    const auto hitOfSeed = [&](Int<Real> i) { return gatherQuad(w.hits.data(), gather(w.seeds->hits, at + i)); };
    const Quad<Real> start = hitOfSeed(0);
    const Quad<Real> end = hitOfSeed(count - 1);
    follower.slice = sliceOfTag(bitsOf(end.d));
    follower.row = rowOfTag(bitsOf(end.d));
    follower.offsetX = end.a - gatherQuad(w.geometry->place, follower.row).a;

    TrackState<Real>& track = follower.track;
    const Real dx = max(end.a - start.a, Real(0.1F));
    const Real dy = end.b - start.b;
    const Real inverseLength = Real(1.0F) / sqrt(fma(dx, dx, dy * dy));
    track = {start.a, start.b, start.c, dx * inverseLength, dy * inverseLength, (end.c - start.c) * inverseLength,
             0.0F,    {}};
    resetCovariance(track, Real(square(w.settings.seeding.round[round].sigmaQOverPt)));
    for (int i = 0; any(count > i); ++i) {
      const Quad<Real> hit = hitOfSeed(min(count - 1, Int<Real>(i)));
      RowStep<Real> on(w, track, hit.a, rowOfTag(bitsOf(hit.d)));
      on.addHit(w, hit);
      assignWhere(count > i && on.reached, track, on.track);
    }
  }
};

}  // namespace tpctrack::kernel
