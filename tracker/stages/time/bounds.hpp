// What each track of a time frame says of its own delay: where its clusters allow it, and where it meets the beam line.
#pragma once

#include "tracker/records/track_delay.hpp"
#include "tracker/stages/beam/beam_line.hpp"
#include "tracker/stages/beam/collisions.hpp"
#include "tracker/stages/merger/segment_ends.hpp"

namespace tpctrack::kernels {

/// The two ends of a segment bound its delay.
TPC_INLINE void narrowBy(const SegmentData& segment, const DriftWindow& window, float& earliest, float& latest) {
  for (const TrackState<float>& end : segment.end) {
    earliest = max(window.delayOf(end.z), earliest);
    latest = min(window.arrivalOf(end.z), latest);
  }
}

/// As the logarithm of a factor, how well a delay suits a track.
TPC_INLINE float suitability(const Settings::Frame& cuts, const DelayBounds& bounds, float delay) {
  const bool isInside = delay > bounds.earliest - cuts.rangeMargin && delay < bounds.latest + cuts.rangeMargin;
  return !isInside ? -cuts.outsidePenalty : delay > bounds.firstExplaining - cuts.rangeMargin ? cuts.endBonus : 0;
}

/// Of an origin's tracks, in 1/cm, at a z on the beam line that is known to `variance`. It is Student's distribution
/// with two degrees of freedom, for hard scatters and decays.
TPC_INLINE float densityAtPeak(const Origin& origin, int side, float z, float variance) {
  const float both = variance + origin.peakVariance[side];
  const float spread = 2 + square(z - origin.peakZ[side]) / both;
  return origin.tracks[side] / (spread * sqrt(spread * both));
}

struct BoundDelays {
  InList<TrackData> tracks;
  SegmentEnds ends;
  In<int> partner;
  In<Settings::Frame> cuts;
  Out<DelayBounds> bounds;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  TPC_DEVICE void run(int item) const {
    prefetchLine(&tracks[item + 8].head);
    prefetch(&ends.segmentOf(tracks.ahead(item, 4).head));
    const DriftWindow& window = ends.layout->window;
    const TrackData& track = tracks[item];
    DelayBounds found{0, kLargestFinite, kLargestFinite, sideOf(track.head), track.head, 0};
    bool isOnFirstLeg = true;
    int beforeElectrode = kNone;
    for (int entrance = track.head;;) {
      narrowBy(ends.segmentOf(entrance), window, found.earliest, found.latest);
      isOnFirstLeg = isOnFirstLeg && whichEnd(entrance) == whichEnd(track.head) && sideOf(entrance) == found.side;
      if (isOnFirstLeg && vagueness(entrance) < vagueness(found.pointingEnd)) found.pointingEnd = entrance;
      const int exit = oppositeEnd(entrance);
      if (exit == track.tail) break;
      entrance = partner[exit];
      if (beforeElectrode == kNone && sideOf(entrance) != sideOf(exit)) beforeElectrode = exit;
    }

    const bool isCutByStart = found.latest < window.frameStart + cuts->edgeMargin;
    const bool isCutByEnd = found.earliest + window.fullDrift[found.side] > window.frameEnd - cuts->edgeMargin;
    found.flags = isCutByStart || isCutByEnd ? unsigned{kCutByFrame} : 0;
    if (beforeElectrode != kNone) {
      narrowToCrossing(beforeElectrode, found);
    } else if (!isCutByStart) {
      found.firstExplaining = firstDelayAtPads(track.tail, found.latest);
    }
    // Only a wrong link makes a track longer than the drift volume.
    if (found.earliest > found.latest) exchange(found.earliest, found.latest);
    bounds[item] = found;
  }

 private:
  [[nodiscard]] TPC_INLINE int sideOf(int end) const { return ends.sliceOf(end) < ends.geometry->sectors ? 0 : 1; }

  /// Of an end's z at the beam line, without the scattering on the way.
  [[nodiscard]] TPC_INLINE float vagueness(int end) const {
    const TrackState<float>& state = ends.stateOf(end);
    return state.cov(kTanLambda, kTanLambda) * square(state.x);
  }

  /// The earliest delay for which the row after a track's last lies behind the pads.
  [[nodiscard]] TPC_INLINE float firstDelayAtPads(int tail, float latest) const {
    const Geometry& geometry = *ends.geometry;
    const TrackState<float>& state = ends.stateOf(tail);
    const bool isNearest = ends.layout->window.arrivalOf(state.z) < latest + cuts->rangeMargin;
    if (!isNearest || facesWall(geometry, state, ends.cuts->wallMargin)) return kLargestFinite;
    const int row = min(firstRowBeyond(geometry, depthOf(geometry, state.x, state.y)), geometry.rows - 1);
    const float step = abs(state.tanLambda / (state.cosPhi * geometry.regions[row].inversePadLength));
    return latest - min(step, cuts->edgeMargin);
  }

  /// Only one delay joins the two sides' parts.
  TPC_INLINE void narrowToCrossing(int exit, DelayBounds& found) const {
    const DriftWindow& window = ends.layout->window;
    const TrackState<float> a = ends.stateInFrameOf(exit, partner[exit]);
    const TrackState<float>& b = ends.stateOf(partner[exit]);
    const float arc = ends.arcBetween(a, b);
    const float step = b.z - fma(0.5F * (a.tanLambda - b.tanLambda), arc, a.z);
    const float delay = abs(step) / (window.driftScale[0] + window.driftScale[1]);
    const float variance = a.cov(kZ, kZ) + b.cov(kZ, kZ) + square(ends.cuts->electrodeSigmaZ) +
                           square(arc) * max(a.cov(kTanLambda, kTanLambda), b.cov(kTanLambda, kTanLambda));
    // Two errors of the delay, which has half the step's.
    const float reach = sqrt(max(variance, 0.0F));
    if (!(delay + reach < window.farthestZ)) return;
    found.earliest = found.firstExplaining = delay - reach;
    found.latest = delay + reach;
  }
};

/// The tracks are not fitted yet, so one of their segments stands in, as a pion.
struct PointToBeam {
  InList<DelayBounds> bounds;
  SegmentEnds ends;
  /// For one radiation length of the cylinders.
  In<Material> cylinderMaterial;
  Out<BeamPoint> points;

  [[nodiscard]] TPC_DEVICE int count() const { return bounds.size(); }

  template <class Real>
  TPC_DEVICE void run(int first) const {
    const Geometry& geometry = *ends.geometry;
    const TrackModel& model = *ends.model;
    const ItemLanes<Real> lanes(first, count());
    const Int<Real> end = gather(&bounds[0].pointingEnd, lanes.item * wordsOf<DelayBounds>());
    const Int<Real> at = segmentOfEnd(end) * wordsOf<SegmentData>();
    TrackState<Real> start = gatherState<Real>(ends.segments[0].end[0], at + whichEnd(end) * kStateWords);
    if (!model.measuresMomentum()) start.qOverPt = 0.0F;

    WayToBeam<Real> way(geometry, model, start, Particle<Real>::pion());
    const Real miss = way.goAllTheWay(*cylinderMaterial, gather(&ends.segments[0].slice, at));
    const TrackState<Real>& track = way.track;
    // A point that lies where the other side's do, or that is not a number, says nothing.
    const Mask<Real> counts = track.z * start.z > 0.0F && abs(track.z) < ends.layout->window.farthestZ &&
                              isFinite(abs(miss) + abs(track.tanLambda) + track.cov(kU, kU)) &&
                              track.cov(kZ, kZ) > 0.0F && isFinite(track.cov(kZ, kZ));
    const auto known = [counts](Real value, Real otherwise) { return select(counts, value, otherwise); };
    const Real unknown = square(ends.layout->window.farthestZ);
    const Int<Real> to = lanes.item * wordsOf<BeamPoint>();
    BeamPoint& point = points[0];
    scatterFour(&point.z, to,
                Four<Real>{{known(track.z, start.z), known(track.cov(kZ, kZ), unknown), known(miss, 0.0F),
                            known(track.cov(kU, kU), unknown)}},
                lanes.valid);
    scatter(&point.tieBreak, to, end, lanes.valid);
    const Int<Real> canLoop = bitWhere<Real>(turnsBeforeLastRow(geometry, model, track.qOverPt), 1);
    scatterFour(&point.direction.sin, to,
                Four<Real>{{known(track.sinPhi, 0.0F), known(track.cosPhi, 1.0F), known(track.tanLambda, 0.0F),
                            realOf(canLoop)}},
                lanes.valid);
  }
};

}  // namespace tpctrack::kernels
