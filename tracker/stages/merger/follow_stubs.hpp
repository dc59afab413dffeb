// Cross-slice following. A segment's end is propagated over slice edges, dead areas, the central electrode and the turn
// of a looper, until it finds free hits. Those that it finds in that slice are a stub.
#pragma once

#include "tracker/records/segment.hpp"
#include "tracker/stages/distortions.hpp"
#include "tracker/stages/merger/loose_search.hpp"

namespace tpctrack::kernels {

template <class Real>
class StubFollower;

struct FollowStubs {
  InList<int> parents;
  /// For each end.
  In<float> paths;
  LooseHits loose;
  In<Geometry> geometry;
  In<EventLayout> layout;
  In<TrackModel> model;
  Distortions distortions;
  In<Settings::Follow> followCuts;
  In<Settings::Stub> cuts;
  /// Each parent's stub is written after the list's end, with its hits as they were found, and with the far end as
  /// both.
  InOutList<SegmentData> segments;
  InOut<int> segmentEntries;
  InOut<LaneUse> laneUse;

  [[nodiscard]] TPC_DEVICE int count() const { return parents.size(); }

  template <class Real>
  TPC_DEVICE void run(int first, int end) const {
    StubFollower<Real> follower(*this);
    walkItems<Real>(follower, first, end, *laneUse);
  }
};

template <class Real>
class StubFollower {
 public:
  TPC_INLINE explicit StubFollower(const FollowStubs& with)
      : with_(with), track_(idleState<Real>()), gas_(with.model->gas, 0.0F) {}

  TPC_DEVICE bool start(int lane, int item) {
    prefetch(&with_.segments[segmentOfEnd(with_.parents.ahead(item, 6))]);
    prefetch(entryAt(with_.parents.ahead(item, 4)));
    prefetch(&with_.loose.hits[*entryAt(with_.parents.ahead(item, 2))]);

    const int end = with_.parents[item];
    const SegmentData& parent = with_.segments[segmentOfEnd(end)];
    const TrackState<float>& state = parent.end[whichEnd(end)];
    const Hit& hit = with_.loose.hits[*entryAt(end)];
    setStateOfLane<kSeparate>(track_, lane, state);
    gas_.setLaneTo(lane, {with_.model->gas, state.tanLambda});
    setLane(pathLeft_, lane, with_.paths[end]);
    setLane(offsetX_, lane, hit.x - with_.geometry->rowX[hit.tag.row()]);
    const Correction<float> correction =
        with_.distortions.ahead<float>(*with_.geometry, *with_.model, parent.slice, state, hit.x);
    setLane(correction_.x, lane, correction.x);
    setLane(correction_.y, lane, correction.y);
    setLane(chi2_, lane, 0.0F);
    setLane(slice_, lane, parent.slice);
    setLane(row_, lane, hit.tag.row() + (whichEnd(end) == kOuterEnd ? 1 : -1));
    setLane(firstEntry_, lane, with_.layout->firstEntryOfStub(item));
    setLane(found_, lane, 0);
    setLane(misses_, lane, 0);
    return true;
  }

  TPC_DEVICE void finish(int lane, int item) {
    SegmentData& stub = with_.segments[with_.segments.size() + item];
    stub.hitCount = laneOf(found_, lane);
    if (stub.hitCount == 0) return;
    const TrackState<float> far = stateOfLane<kSeparate>(track_, lane);
    stub = {{far, far},
            laneOf(chi2_, lane),
            {},
            laneOf(slice_, lane),
            laneOf(firstEntry_, lane),
            stub.hitCount,
            segmentOfEnd(with_.parents[item]),
            0,
            {},
            0};
  }

  TPC_INLINE Mask<Real> step(Mask<Real> busy) {
    const Geometry& geometry = *with_.geometry;
    const TrackModel& model = *with_.model;
    const Mask<Real> beforeFirstHit = busy && found_ == 0;
    changeSlice(beforeFirstHit);
    const Int<Real> row = clamp(row_, Int<Real>(0), Int<Real>(geometry.rows - 1));
    const Mask<Real> active =
        busy && row == row_ && abs(track_.z) < (model.isTimeKnown != 0 ? geometry.driftLength : kLargestFinite);

    const GridLanes<Real> grid(geometry, with_.layout->window, with_.loose.grids.data(), slice_);
    const RowSpan<Real> span(geometry, slice_, row);
    region_.enter(geometry, row);
    const Mask<Real> crossesRows = active && abs(track_.sinPhi) < model.maxSinPhi;
    const Real x = geometry.isCircular == 0
                       ? span.x + offsetX_
                       : meetCircularRow(span.x, track_.x, track_.y, Crossing<Real>(track_).slopeY);
    const Correction<Real> correction = with_.distortions.ahead<Real>(geometry, model, slice_, track_, x);
    Prediction<Real> on(geometry, model, track_, gas_, x + correction.x, crossesRows);
    RowSearch<Real> search(geometry, model, *with_.followCuts, on, region_, grid.density / span.halfWidth);
    search.distort(correction);
    correction_ = {select(active, correction.x, correction_.x), select(active, correction.y, correction_.y), 0.0F};
    const Real fromMiddle = abs(search.path.at.y);
    const Mask<Real> turning = active && beforeFirstHit && !on.reached;
    const Mask<Real> searching =
        on.reached && search.isPrecise() && on.arc < pathLeft_ && (beforeFirstHit || fromMiddle < span.halfWidth);
    const FoundHit<Real> best = with_.loose.best(search, grid, row, searching);

    const Mask<Real> takes = best.fits && best.tag.isFree();
    misses_ = select(takes, Int<Real>(0), countWhere<Real>(searching && fromMiddle < span.activeHalfWidth, misses_));
    const Mask<Real> moves = takes || (searching && beforeFirstHit);
    search.take(best, takes);
    chi2_ = chi2_ + search.filterInto(on.track);
    assignWhere<kSeparate>(moves, track_, on.track);
    scatter(with_.segmentEntries.data(), firstEntry_ + found_, best.index, takes);
    found_ = countWhere<Real>(takes, found_);
    offsetX_ = select(takes, best.x - span.x, offsetX_);
    const Real minStep = with_.cuts->minStep;
    pathLeft_ = pathLeft_ - select(moves, max(on.arc, minStep), minStep);
    row_ = row + select(track_.cosPhi < 0.0F, Int<Real>(-1), Int<Real>(1));
    if (any(turning)) runAlongRows(turning);
    return (searching || turning) && pathLeft_ > 0.0F && misses_ < with_.followCuts->maxMisses && found_ < kMaxStubHits;
  }

 private:
  [[nodiscard]] TPC_INLINE const int* entryAt(int end) const {
    const SegmentData& segment = with_.segments[segmentOfEnd(end)];
    return &with_.segmentEntries[segment.firstEntry + (whichEnd(end) == kOuterEnd ? segment.hitCount - 1 : 0)];
  }

  TPC_INLINE void findRow(Mask<Real> where) {
    const Int<Real> beyond =
        firstRowBeyond(*with_.geometry, depthOf(*with_.geometry, track_.x - correction_.x, track_.y - correction_.y));
    row_ = select(where, select(track_.cosPhi < 0.0F, beyond - 1, beyond), row_);
    offsetX_ = select(where, Real(0.0F), offsetX_);
  }

  TPC_INLINE void changeSlice(Mask<Real> allowed) {
    const Geometry& geometry = *with_.geometry;
    const Int<Real> sector = sectorOf(geometry, slice_);
    const Real outward = select(slice_ == sector, Real(1.0F), Real(-1.0F));
    // In a time frame, nothing says where the electrode is.
    const Mask<Real> crossesElectrode = allowed &&
                                        Int<Real>(geometry.slices * with_.model->isTimeKnown) > geometry.sectors &&
                                        track_.z * outward < 0.0F && track_.tanLambda * outward < 0.0F;
    const Mask<Real> leaves =
        allowed && abs(track_.y - correction_.y) > (track_.x - correction_.x) * geometry.tanHalfSector;
    if (!any(crossesElectrode || leaves)) return;
    const Int<Real> side = select(crossesElectrode, Int<Real>(geometry.sectors) - (slice_ - sector), slice_ - sector);
    const Int<Real> neighbour = wrapSector(geometry, sector + select(track_.y < 0.0F, Int<Real>(-1), Int<Real>(1)));
    rotateFrameWhere(leaves, track_, rotationBetween<Real>(geometry, sector, neighbour));
    slice_ = side + select(leaves, neighbour, sector);
    findRow(leaves);
  }

  /// Where a track runs along the rows it leaves no clusters, and is propagated by arc instead.
  TPC_INLINE void runAlongRows(Mask<Real> turning) {
    const TrackModel& model = *with_.model;
    const float angle = with_.cuts->turnStepAngle;
    const Real arc =
        Real(angle) / max(abs(track_.qOverPt * model.curvatureScale), Real(angle / with_.cuts->turnStepArc));
    TrackState<Real> moved;
    copyState<kSeparate>(moved, track_);
    const LocalField<Real> field = model.fieldAt(*with_.geometry, track_);
    propagateByArc<kSeparate>(moved, arc, field.curvatureScale);
    field.changeDip(moved, arc);
    addSpreadScattering<kSeparate>(moved, Velocity<Real>(track_, model.gas, gas_), gas_, arc);
    assignWhere<kSeparate>(turning, track_, moved);
    pathLeft_ = select(turning, pathLeft_ - arc, pathLeft_);
    findRow(turning);
  }

  const FollowStubs& with_;
  /// Until the first hit is found it moves on with each step; from then on it stays at the latest hit.
  TrackState<Real> track_;
  MaterialAtDip<Real> gas_;
  RegionLanes<Real> region_;
  /// The latest, by which the track's slice and row are told.
  Correction<Real> correction_{0.0F, 0.0F, 0.0F};
  Real pathLeft_ = 0.0F;
  Real offsetX_ = 0.0F;
  Real chi2_ = 0.0F;
  Int<Real> slice_ = 0;
  /// The next to search.
  Int<Real> row_ = 0;
  Int<Real> firstEntry_ = 0;
  Int<Real> found_ = 0;
  Int<Real> misses_ = 0;
};

}  // namespace tpctrack::kernels
