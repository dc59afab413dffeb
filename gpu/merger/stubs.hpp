// Cross-slice following. A segment's end is carried on, over slice edges, dead areas, the central electrode and the
// turn of a looper, until it finds free hits. Those that it finds in that slice are a stub: a piece too short to seed,
// which is linked in next to its parent.
#pragma once

#include "gpu/merger/link.hpp"
#include "gpu/slice/row_search.hpp"

namespace tpctrack::kernel {

/// How far an end may be carried, in cm; 0 if there is nothing to find. Of two linked ends, one fills the gap.
TPC_INLINE float stubPath(const Workspace& w, int end) {
  const TrackState<float>& state = stateOfEnd(w, end);
  if (facesWall(*w.geometry, state, 0.4F)) return 0;
  const int other = w.partner[end];
  if (other == kNone) return w.settings.stub.maxPath;
  if (other < end) return 0;
  TrackState<float> to = stateOfEnd(w, other);
  turnFrame(to, turnBetween<float>(*w.geometry, sliceOfEnd(w, other), sliceOfEnd(w, end)));
  const float gap = arcBetween(w, state, to) - 0.4F;
  return gap > 2 ? min(gap, w.settings.stub.maxPath) : 0;
}

struct ListStubs : OverEnds {
  static TPC_DEVICE int amount(const Workspace& w, int end) { return stubPath(w, end) > 0 ? 1 : 0; }
  static TPC_DEVICE void run(Workspace& w, int end) {
    if (w.sums[end + 1] > w.sums[end] && w.sums[end] < w.capacity.stubs) w.stubParent[w.sums[end]] = end;
    if (end > 0) return;
    w.counts->stubs = min(w.sums[count(w)], w.capacity.stubs);
    if (w.sums[count(w)] > w.capacity.stubs) eventOr(w.counts->exceeded, kLimitStubs);
  }
};

struct OverStubs {
  static TPC_DEVICE int bound(const Workspace& w) { return w.capacity.stubs; }
  static TPC_DEVICE int count(const Workspace& w) { return w.counts->stubs; }
};

template <class Real>
struct Roamer {
  /// Until the first hit is found it moves on with each step; from then on it stays at the latest hit.
  TrackState<Real> track;
  Real pathLeft;
  Real offsetX;
  Real chi2;
  Int<Real> slice;
  /// The next to search.
  Int<Real> row;
  Int<Real> found;

  TPC_DEVICE void roam(const Workspace& w, Mask<Real> active, Int<Real> firstEntry) {
    constexpr int kMaxSteps = 256;
    const Geometry& geometry = *w.geometry;
    Int<Real> misses = 0;
    for (int step = 0; step < kMaxSteps; ++step) {
      const Mask<Real> roaming = active && found == 0;
      changeSlice(geometry, roaming);
      const Int<Real> next = clamp(row, Int<Real>(0), Int<Real>(geometry.rows - 1));
      active = active && next == row && misses < w.settings.follow.maxMisses && found < kMaxStubHits &&
               abs(track.z) < geometry.driftLength;
      if (!any(active)) break;

      const GridView<Real> grid(w, slice, next);
      RowStep<Real> on(w, track, select(active, grid.x + offsetX, track.x), next);
      const Mask<Real> onRow = on.reached && abs(track.sinPhi) < w.settings.model.maxSinPhi;
      const Mask<Real> turning = active && roaming && !onRow;
      active = active && (turning || (onRow && on.arc < pathLeft && (roaming || abs(on.track.y) < grid.halfWidth)));
      Mask<Real> searching = active && !turning;
      const Int<Real> best = on.search(w, grid, searching);
      active = searching || turning;

      const Quad<Real> hit = gatherQuad(w.hits.data(), best);
      const Mask<Real> takes = best != kNone && bitsOf(hit.d) < kOneHolder;
      misses = select(takes, Int<Real>(0), countWhere<Real>(searching && on.isInActiveArea(grid), misses));
      const Mask<Real> coasts = searching && roaming && !takes;
      assignWhere(coasts, track, on.track);
      chi2 = select(takes, chi2 + on.addHit(w, hit), chi2);
      assignWhere(takes, track, on.track);
      scatter(w.segmentEntries.data(), firstEntry + found, best, takes);
      found = countWhere<Real>(takes, found);
      offsetX = select(takes, hit.a - grid.x, offsetX);
      pathLeft = select(takes || coasts, pathLeft - on.arc, pathLeft);
      row = select(searching, row + select(track.cosPhi < 0.0F, Int<Real>(-1), Int<Real>(1)), row);
      if (any(turning)) runAlongRows(w, turning);
      active = active && pathLeft > 0.0F;
    }
  }

 private:
  TPC_INLINE void findRow(const Geometry& geometry, Mask<Real> where) {
    const Real at = clamp(track.x * geometry.rowLookupScale, Real(0.0F), Real(toReal(kRowLookupSize - 1)));
    const Int<Real> beyond = gather(geometry.rowBeyond, truncate(at));
    row = select(where, select(track.cosPhi < 0.0F, beyond - 1, beyond), row);
    offsetX = select(where, Real(0.0F), offsetX);
  }

  TPC_INLINE void changeSlice(const Geometry& geometry, Mask<Real> roaming) {
    const Int<Real> sector = sectorOf(geometry, slice);
    const Real outward = select(slice == sector, Real(1.0F), Real(-1.0F));
    const Mask<Real> crossesElectrode = roaming && track.z * outward < 0.0F && track.tanLambda * outward < 0.0F;
    const Mask<Real> leaves = roaming && abs(track.y) > track.x * geometry.tanHalfSector;
    if (!any(crossesElectrode || leaves)) return;
    const Int<Real> side = select(crossesElectrode, Int<Real>(geometry.sectors) - (slice - sector), slice - sector);
    const Int<Real> neighbour = wrapSector(geometry, sector + select(track.y < 0.0F, Int<Real>(-1), Int<Real>(1)));
    TrackState<Real> turned = track;
    turnFrame(turned, turnBetween<Real>(geometry, sector, neighbour));
    assignWhere(leaves, track, turned);
    slice = side + select(leaves, neighbour, sector);
    findRow(geometry, leaves);
  }

  /// Where a track runs along the rows it leaves no clusters, and is moved by arc instead.
  TPC_INLINE void runAlongRows(const Workspace& w, Mask<Real> turning) {
    constexpr float kMaxArc = 4;
    constexpr float kMaxTurn = 0.15F;
    const Real arc = Real(kMaxTurn) / max(abs(track.qOverPt * w.bend), Real(kMaxTurn / kMaxArc));
    TrackState<Real> moved = track;
    advance(moved, arc, w.bend);
    addScattering<true>(moved, kinematicsOf(track, w.followMaterial), arc, w.followMaterial);
    assignWhere(turning, track, moved);
    pathLeft = select(turning, pathLeft - arc, pathLeft);
    findRow(*w.geometry, turning);
  }
};

struct FollowStubs : OverStubs {
  template <class Real>
  static TPC_DEVICE void run(Workspace& w, int first) {
    const int lanes = min(static_cast<int>(Lanes<Real>::kWidth), count(w) - first);
    Roamer<Real> roamer{idleState<Real>(), 0.0F, 0.0F, 0.0F, 0, 0, 0};
    for (int lane = 0; lane < lanes; ++lane) {
      const int end = w.stubParent[first + lane];
      const SegmentData& parent = w.segments[end / 2];
      const Hit& hit = w.hits[w.segmentEntries[parent.firstEntry + (end % 2 == kOuterEnd ? parent.hitCount - 1 : 0)]];
      setStateOfLane(roamer.track, lane, stateOfEnd(w, end));
      setLane(roamer.pathLeft, lane, stubPath(w, end));
      setLane(roamer.offsetX, lane, hit.x - w.geometry->place[rowOfTag(hit.tag)].x);
      setLane(roamer.slice, lane, parent.slice);
      setLane(roamer.row, lane, rowOfTag(hit.tag) + (end % 2 == kOuterEnd ? 1 : -1));
    }
    const Int<Real> firstEntry = (Lanes<Real>::iota() + first) * kMaxStubHits + w.capacity.stubEntriesStart;
    roamer.roam(w, Lanes<Real>::iota() < lanes, firstEntry);

    for (int lane = 0; lane < lanes; ++lane) {
      SegmentData& stub = w.segments[w.counts->segments + first + lane];
      stub.hitCount = laneOf(roamer.found, lane);
      if (stub.hitCount == 0) continue;
      const TrackState<float> far = stateOfLane(roamer.track, lane);
      stub = {{far, far},    laneOf(roamer.chi2, lane),      0, laneOf(roamer.slice, lane), laneOf(firstEntry, lane),
              stub.hitCount, w.stubParent[first + lane] / 2, 0};
    }
  }
};

/// Makes a segment like any other of each stub that is long enough, and puts it into its parent's chain.
struct LinkStubs : OverStubs {
  static TPC_DEVICE void run(Workspace& w, int item) {
    const int index = w.counts->segments + item;
    SegmentData& stub = w.segments[index];
    if (stub.hitCount < w.settings.stub.minClusters) {
      stub.hitCount = 0;
      return;
    }
    int* entries = &w.segmentEntries[stub.firstEntry];
    const int farEnd = stub.end[0].cosPhi < 0 ? kInnerEnd : kOuterEnd;
    TrackState<float>& near = stub.end[1 - farEnd];
    float arc = 0;
    transport(near, w.hits[entries[0]].x, w.bend, w.settings.model.maxSinPhi, arc);
    reverse(near);
    for (int i = 0, j = stub.hitCount - 1; farEnd == kInnerEnd && i < j; ++i, --j) {
      const int outer = entries[i];
      entries[i] = entries[j];
      entries[j] = outer;
    }

    const int parentEnd = w.stubParent[item];
    const int beyond = w.partner[parentEnd];
    w.partner[parentEnd] = 2 * index + 1 - farEnd;
    w.partner[2 * index + 1 - farEnd] = parentEnd;
    w.partner[2 * index + farEnd] = beyond;
    if (beyond != kNone) w.partner[beyond] = 2 * index + farEnd;
  }
};

struct ClaimStubHits : OverStubs {
  static TPC_DEVICE void run(Workspace& w, int item) {
    const SegmentData& stub = w.segments[w.counts->segments + item];
    for (int i = 0; i < stub.hitCount; ++i) eventAdd(w.hits[w.segmentEntries[stub.firstEntry + i]].tag, kOneHolder);
  }
};

}  // namespace tpctrack::kernel
