// The segments' ends, as the merger's kernels see them. An end flies away from the rest of its segment.
#pragma once

#include "tracker/math/propagate.hpp"
#include "tracker/records/constants.hpp"
#include "tracker/records/segment.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// Far enough for the work on the ends between to hide the wait.
enum : int { kEndsAhead = 12 };

/// Whether an end is about to leave the rows, inward or outward.
template <class Real>
TPC_INLINE Mask<Real> facesWall(const Geometry& geometry, const TrackState<Real>& end, float margin) {
  const Mask<Real> inward = end.cosPhi < 0.0F;
  const Real depth = depthOf(geometry, end.x, end.y);
  return (inward && depth < geometry.innerX() + margin) || (!inward && depth > geometry.outerX() - margin);
}

struct SegmentEnds {
  /// Stubs, once there are any, follow its end.
  InList<SegmentData> segments;
  In<Geometry> geometry;
  In<EventLayout> layout;
  In<TrackModel> model;
  In<Settings::Link> cuts;

  /// Without the stubs'.
  [[nodiscard]] TPC_INLINE int size() const { return 2 * segments.size(); }
  [[nodiscard]] TPC_INLINE const SegmentData& segmentOf(int end) const { return segments[segmentOfEnd(end)]; }
  [[nodiscard]] TPC_INLINE const TrackState<float>& stateOf(int end) const { return segmentOf(end).end[whichEnd(end)]; }
  [[nodiscard]] TPC_INLINE int sliceOf(int end) const { return segmentOf(end).slice; }

  [[nodiscard]] TPC_INLINE TrackState<float> stateInFrameOf(int end, int frameEnd) const {
    TrackState<float> state = stateOf(end);
    rotateFrame(state, rotationBetween<float>(*geometry, sliceOf(end), sliceOf(frameEnd)));
    return state;
  }

  TPC_INLINE void prefetchEnd(int end) const {
    if (!layout->outgrowsCache()) return;
    prefetch(&stateOf(end));
    prefetchLine(&segmentOf(end).slice);
  }

  template <class Real>
  [[nodiscard]] TPC_INLINE LocalField<Real> fieldAt(const TrackState<Real>& track) const {
    return model->fieldAt(*geometry, track);
  }

  /// Whether a track's circle is small enough to bring it back to the rows after it has left them.
  template <class Real>
  [[nodiscard]] TPC_INLINE Mask<Real> curls(Real curvature) const {
    return abs(curvature) * (geometry->outerX() * cuts->maxLooperRadius) > 1.0F;
  }

  /// Whether two ends of a time frame lie on different sides, where their z cannot be compared.
  template <class Real>
  static TPC_INLINE Mask<Real> areMirrored(Real z, Real otherZ) {
    return z * otherZ < 0.0F;
  }

  /// 0 in a triggered event.
  [[nodiscard]] TPC_INLINE float delayOf(float z) const {
    return model->isTimeKnown != 0 ? 0 : layout->window.delayOf(z);
  }

  /// An end's distance from the electrode, in a time frame less a length that all ends of a track share.
  [[nodiscard]] TPC_INLINE float heightOf(const TrackState<float>& end) const {
    return model->isTimeKnown != 0 ? abs(end.z) : -delayOf(end.z);
  }

  /// The longest arc between two ends of a track that goes on the same way. A dead slice makes for longer ones.
  [[nodiscard]] TPC_INLINE float longestGap() const { return cuts->maxGap * toReal(geometry->linkReach); }

  /// The arc from `from` to where it passes `to`, forward unless they overlap.
  template <class Real>
  [[nodiscard]] TPC_INLINE Real arcBetween(const TrackState<Real>& from, const TrackState<Real>& to) const {
    const Real scale = fieldAt(from).curvatureScale;
    const Real arc = closestApproach(from, to.x, to.y, scale).arc;
    const Real curvature = from.qOverPt * scale;
    return select(arc < -cuts->maxOverlap && curls(curvature), arc + Real(2 * kPi) / abs(curvature), arc);
  }
};

/// An end's position and direction in the global frame.
struct GlobalEnd {
  float x;
  float y;
  float cosPhi;
  float sinPhi;

  TPC_INLINE GlobalEnd(const SegmentEnds& ends, int end) {
    const TrackState<float>& state = ends.stateOf(end);
    const SinCos<float> rotation = rotationToGlobal(*ends.geometry, ends.sliceOf(end));
    x = state.x;
    y = state.y;
    cosPhi = state.cosPhi;
    sinPhi = state.sinPhi;
    rotateFrame(x, y, rotation);
    rotateFrame(cosPhi, sinPhi, rotation);
  }
};

}  // namespace tpctrack::kernels
