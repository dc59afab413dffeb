// The tracklet constructor. It fits a seed, follows it outward to its end, and then goes back over the whole track
// to its inner end. Only the way back, on which the filter knows the track best, chooses the hits.
//
//   inner end <-------------------------------.
//                          seed ====---------'  outer end
#pragma once

#include "tracker/stages/distortions.hpp"
#include "tracker/stages/slice/chains.hpp"
#include "tracker/stages/slice/grid_search.hpp"
#include "tracker/stages/slice/row_search.hpp"

namespace tpctrack::kernels {

struct FitSeeds {
  InList<Seed> seeds;
  In<Hit> hits;
  In<Geometry> geometry;
  In<TrackModel> model;
  Distortions distortions;
  In<SeedingRound> round;
  /// One for each seed, with its outer end set.
  Out<Tracklet> tracklets;

  [[nodiscard]] TPC_DEVICE int count() const { return seeds.size(); }

  template <class Real>
  TPC_DEVICE void run(int first) const {
    const int lanes = min(static_cast<int>(Lanes<Real>::kWidth), count() - first);
    const Int<Real> at = ItemLanes<Real>(first, count()).item * wordsOf<Seed>();
    const Int<Real> hitCount = gather(&seeds[0].count, at);
    const auto hitOfSeed = [&](Int<Real> i) { return gatherHits<Real>(hits.data(), gather(seeds[0].hits, at + i)); };
    const HitLanes<Real> start = hitOfSeed(0);
    const HitLanes<Real> end = hitOfSeed(hitCount - 1);

    // cm. Only clusters that lie far off their rows come nearer than this, and they must not make it divide by 0.
    constexpr float kShortestSeed = 0.1F;
    const Real dx = max(end.x - start.x, Real(kShortestSeed));
    const Real dy = end.y - start.y;
    const Real perCm = Real(1.0F) / sqrt(fma(dx, dx, dy * dy));
    const Real dip = (end.z - start.z) * perCm;
    TrackState<Real> track{start.x, start.y, start.z, dx * perCm, dy * perCm, dip, 0.0F, {}};
    const MaterialAtDip<Real> gas(model->gas, track.tanLambda);
    RegionLanes<Real> region;
    for (int i = 0; any(hitCount > i); ++i) {
      HitLanes<Real> hit = hitOfSeed(min(hitCount - 1, Int<Real>(i)));
      const Real trueZ = model->trueZ(hit.x, hit.z, dip);
      if (distortions.exist()) {
        const Correction<Real> by = distortions.at<Real>(*geometry, hit.tag.slice(), hit.x, hit.y, trueZ);
        hit = {hit.x + by.x, hit.y + by.y, hit.z + by.z, hit.tag};
        if (i == 0) track = {hit.x, hit.y, hit.z, track.cosPhi, track.sinPhi, dip, 0.0F, {}};
      }
      if (i == 0) resetCovariance(track, Real(square(round->sigmaQOverPt)));
      region.enter(*geometry, hit.tag.row());
      Prediction<Real> on(*geometry, *model, track, gas, hit.x, hitCount > i);
      const Crossing<Real> crossing(on.track);
      const PairYz<Real> variance = region.clusterVariance(*geometry, trueZ, {*geometry, hit.x, hit.y, crossing});
      const PairYz<Real> weight = model->readoutWeight<Real>(hit.tag, model->edgeWeight(variance.y));
      filter<kSeparate>(on.track, crossing, {(hit.y - on.track.y) * weight.y, (hit.z - on.track.z) * weight.z},
                        variance, weight);
      assignWhere<kSeparate>(on.reached, track, on.track);
    }

    for (int lane = 0; lane < lanes; ++lane) {
      const Seed& seed = seeds[first + lane];
      Tracklet& tracklet = tracklets[first + lane];
      tracklet.end[kOuterEnd] = stateOfLane<kSeparate>(track, lane);
      tracklet.outerHit = seed.hits[seed.count - 1];
      tracklet.seedId = seed.id;
      tracklet.slice = seed.slice;
      tracklet.steps = 0;
    }
  }
};

/// Seeds of one track reach the same outer hit, and only the innermost, whose fit is the longest, goes back.
struct BidForWayBack {
  InOutList<Tracklet> tracklets;
  Number round;
  InOut<HitBid> bids;

  [[nodiscard]] TPC_DEVICE int count() const { return tracklets.size(); }

  TPC_DEVICE void run(int item) const {
    Tracklet& tracklet = tracklets[item];
    tracklet.bid = HitBid::forWayBack(round, tracklet.seedId);
    bids[tracklet.outerHit].raiseTo(tracklet.bid);
  }
};

/// What following takes, either way.
struct Following {
  InOutList<Tracklet> tracklets;
  In<int> seedsOfSlice;
  HitGrid grid;
  In<TrackModel> model;
  Distortions distortions;
  In<Settings::Follow> cuts;
  InOut<LaneUse> laneUse;
};

/// The walker of both ways. Direction is 1 outward, and -1 on the way back, which alone has bids and entries.
template <class Real, int Direction, class Kernel>
class Follower {
 public:
  TPC_INLINE explicit Follower(KernelBatch<Kernel> batch)
      : batch_(batch),
        with_(batch.first().following),
        track_(idleState<Real>()),
        gas_(with_.model->gas, 0.0F),
        grid_(with_.grid.of<Real>(with_.grid.chunk->firstSlice)) {}

  TPC_DEVICE bool start(int lane, int turn) {
    if (!batch_.has(turn)) return false;
    const Following& own = batch_.of(turn).following;
    const Geometry& geometry = *with_.grid.geometry;
    const Tracklet& tracklet = own.tracklets[batch_.itemOf(turn)];
    if (!keepsItsSeeds(*own.grid.chunk, own.seedsOfSlice.data(), tracklet.slice)) return false;
    if constexpr (Direction < 0) {
      if (!batch_.of(turn).bids[tracklet.outerHit].equals(tracklet.bid)) return false;
    }
    const Hit& hit = own.grid.hits[tracklet.outerHit];
    TrackState<float> state = tracklet.end[kOuterEnd];
    if (Direction < 0) {
      // The way back counts the same hits again, so what they told is mostly forgotten.
      reverse(state);
      for (float& element : state.covariance) element *= square(with_.cuts->returnErrorScale);
    }
    setStateOfLane<kSeparate>(track_, lane, state);
    gas_.setLaneTo(lane, {with_.model->gas, state.tanLambda});
    setLane(offsetX_, lane, hit.x - geometry.rowX[hit.tag.row()]);
    setLane(chi2_, lane, 0.0F);
    GridLanes<float> grid = own.grid.of<float>(tracklet.slice);
    grid.firstCell += shiftBetween(with_.grid.cellStart, own.grid.cellStart);
    grid.hitShift = shiftBetween(with_.grid.hits, own.grid.hits);
    grid_.setLaneTo(lane, grid);
    setLane(slice_, lane, tracklet.slice);
    setLane(firstPackedRow_, lane, packedRowIndex(tracklet.slice, Direction > 0 ? 0 : 1 - kRowsPerStep));
    setLane(row_, lane, hit.tag.row() + (Direction > 0 ? 1 : 0));
    setLane(misses_, lane, 0);
    // The way back starts with the run of held hits that ended the way out.
    setLane(heldRun_, lane, Direction > 0 ? 0 : -with_.cuts->maxClaimedRun);
    setLane(entry_, lane, firstEntryOf(turn));
    setLane(latest_, lane, Direction > 0 ? tracklet.outerHit : firstEntryOf(turn));
    return true;
  }

  TPC_DEVICE void finish(int lane, int turn) {
    Tracklet& tracklet = batch_.of(turn).following.tracklets[batch_.itemOf(turn)];
    tracklet.end[Direction > 0 ? kOuterEnd : kInnerEnd] = stateOfLane<kSeparate>(track_, lane);
    if (Direction > 0) {
      tracklet.outerHit = laneOf(latest_, lane);
    } else {
      tracklet.chi2 = laneOf(chi2_, lane);
      tracklet.steps = laneOf(latest_, lane) - firstEntryOf(turn);
    }
  }

  TPC_INLINE Mask<Real> step(Mask<Real> busy) {
    const Geometry& geometry = *with_.grid.geometry;
    const TrackModel& model = *with_.model;
    const Settings::Follow& cuts = *with_.cuts;
    const Int<Real> lastRow = geometry.rows - 1;
    const Four<Int<Real>> rising =
        gatherFour(geometry.packedRows, firstPackedRow_ + clamp(row_, Int<Real>(0), lastRow));
    const RowSpan<Real> spans[kRowsPerStep] = {{geometry, PackedRow<Real>{rising[Direction > 0 ? 0 : 2]}},
                                               {geometry, PackedRow<Real>{rising[1]}},
                                               {geometry, PackedRow<Real>{rising[Direction > 0 ? 2 : 0]}}};
    region_.enter(geometry, clamp(row_ + kRowsPerStep / 2 * Direction, Int<Real>(0), lastRow));
    const Real x = fma(spans[0].x + spans[kRowsPerStep - 1].x, Real(0.5F), offsetX_);
    const Correction<Real> correction = with_.distortions.ahead<Real>(geometry, model, slice_, track_, x);
    Prediction<Real> on(geometry, model, track_, gas_, x + correction.x, busy);
    RowSearch<Real> search(geometry, model, cuts, on, region_, grid_.density / spans[0].halfWidth);
    search.distort(correction);

    RowWindow<Real> windows[kRowsPerStep];
    Mask<Real> expected[kRowsPerStep];
    Mask<Real> active = on.reached && search.isPrecise();
    TPC_UNROLL
    for (int k = 0; k < kRowsPerStep; ++k) {
      const Int<Real> row = row_ + k * Direction;
      const PairYz<Real> at = search.inRow(geometry, spans[k].x, offsetX_);
      active =
          active && (Direction > 0 ? row < lastRow + 1 : row > -1) && abs(at.y) < spans[k].halfWidth + cuts.edgeMargin;
      expected[k] = abs(at.y) < spans[k].activeHalfWidth;
      windows[k] = {row, at, search.reach(), active};
    }
    const NearestHits<Real, kRowsPerStep, kAnyHit> nearest(with_.grid, grid_, windows);
    FoundHit<Real> bests[kRowsPerStep];
    TPC_UNROLL
    for (int k = 0; k < kRowsPerStep; ++k) bests[k] = search.tryHit(with_.grid.hits.data(), nearest.hit[k]);

    const Int<Real> latestBefore = latest_;
    const Int<Real> entryBefore = entry_;
    Int<Real> entries[kRowsPerStep];
    TPC_UNROLL
    for (int k = 0; k < kRowsPerStep; ++k) {
      const FoundHit<Real>& best = bests[k];
      const Mask<Real> found = best.fits;
      const Mask<Real> held = found && nearest.isHeld(k);
      search.take(best, found);
      misses_ = select(found, Int<Real>(0), countWhere<Real>(expected[k], misses_));
      heldRun_ = select(found && !held, Int<Real>(0), countWhere<Real>(held, heldRun_));
      offsetX_ = select(found, best.x - spans[k].x, offsetX_);
      const Int<Real> hit = best.index - grid_.hitShift;
      if (Direction < 0) {
        entries[k] = select(found, hit | bitWhere<Real>(held, TrackletEntry::kHeld), Int<Real>(kNone));
        entry_ = countWhere<Real>(windows[k].wanted, entry_);
      }
      latest_ = select(found, Direction > 0 ? hit : entry_, latest_);
    }
    if constexpr (Direction < 0) {
      scatterFour(&batch_.first().entries->word, entryBefore,
                  Four<Int<Real>>{{entries[0], entries[1], entries[2], entries[2]}}, windows[0].wanted);
    }

    chi2_ = chi2_ + search.filterInto(on.track);
    assignWhere<kSeparate>(latest_ != latestBefore, track_, on.track);
    row_ = row_ + kRowsPerStep * Direction;
    return active && misses_ < cuts.maxMisses && heldRun_ < cuts.maxClaimedRun;
  }

 private:
  enum : int { kRowsPerStep = 3 };

  [[nodiscard]] TPC_INLINE int firstEntryOf(int turn) const {
    int first = batch_.itemOf(turn) * entriesPerTracklet(with_.grid.geometry->rows);
    if constexpr (Direction < 0) first += shiftBetween(batch_.first().entries, batch_.of(turn).entries);
    return first;
  }

  KernelBatch<Kernel> batch_;
  const Following& with_;
  /// At the latest rows that had a hit.
  TrackState<Real> track_;
  MaterialAtDip<Real> gas_;
  RegionLanes<Real> region_;
  Real offsetX_ = 0.0F;
  Real chi2_ = 0.0F;
  GridLanes<Real> grid_;
  /// The first of those that a step at row 0 would load.
  Int<Real> firstPackedRow_ = kRowPadding;
  Int<Real> slice_ = 0;
  Int<Real> row_ = 0;
  Int<Real> misses_ = 0;
  Int<Real> heldRun_ = 0;
  Int<Real> entry_ = 0;
  /// Outward, the latest hit; on the way back, the entry after it.
  Int<Real> latest_ = 0;
};

/// Moves each tracklet's outer end as far out as it goes.
struct FollowOutward {
  Following following;

  [[nodiscard]] TPC_DEVICE int count() const { return following.tracklets.size(); }

  template <class Real>
  static TPC_DEVICE void runBatch(KernelBatch<FollowOutward> batch, int first, int end) {
    Follower<Real, 1, FollowOutward> follower(batch);
    walkItems<Real>(follower, first, end, *batch.first().following.laneUse);
  }
};

/// Gives each tracklet that won its outer hit its inner end, chi2, steps and entries.
struct FollowBack {
  Following following;
  In<HitBid> bids;
  /// entriesPerTracklet for each.
  Out<TrackletEntry> entries;

  [[nodiscard]] TPC_DEVICE int count() const { return following.tracklets.size(); }

  template <class Real>
  static TPC_DEVICE void runBatch(KernelBatch<FollowBack> batch, int first, int end) {
    Follower<Real, -1, FollowBack> follower(batch);
    walkItems<Real>(follower, first, end, *batch.first().following.laneUse);
  }
};

}  // namespace tpctrack::kernels
