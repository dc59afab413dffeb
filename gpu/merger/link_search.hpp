// Where an end looks for its partner. A search names the groups that an end is listed in and those that it looks
// through, with a reach in tanLambda and a quick look at each end there. The quick looks only spare linkCost what it
// would refuse: their margins are far wider than its errors.
#pragma once

#include "gpu/merger/link_cost.hpp"

namespace tpctrack::kernels {

TPC_INLINE EndPoint endPointOf(const Workspace& w, int end) {
  const TrackState<float>& state = stateOfEnd(w, end);
  EndPoint point{
      state.x, state.y, state.z, state.cosPhi, state.sinPhi, state.qOverPt * w.bend, state.cov(kTanLambda, kTanLambda),
      end};
  const SinCos<float> turn = turnToGlobal(*w.geometry, sliceOfEnd(w, end));
  turnFrame(point.x, point.y, turn);
  turnFrame(point.cosPhi, point.sinPhi, turn);
  return point;
}

struct Centre {
  float x;
  float y;
};

TPC_INLINE Centre centreOf(const EndPoint& point) {
  const float radius = 1 / point.curvature;
  return {fma(-radius, point.sinPhi, point.x), fma(radius, point.cosPhi, point.y)};
}

/// `margin` is for scattering in the gap, at tanLambda = 0.
TPC_INLINE float reachInTanLambda(const TrackState<float>& end, float margin) {
  return fma(sqrt(max(end.cov(kTanLambda, kTanLambda), 0.0F)), 6.0F, margin * fma(end.tanLambda, end.tanLambda, 1.0F));
}

/// The track goes on the same way through the rows: within a slice, over a border, or through the central electrode.
/// A group is the inner or the outer ends in one half of a sector.
struct NearSearch {
  enum : int { kGroupsPerEnd = 1 };

  static TPC_INLINE int halfSectorOf(const Workspace& w, int end) {
    return 2 * sectorOf(*w.geometry, sliceOfEnd(w, end)) + (stateOfEnd(w, end).y > 0 ? 1 : 0);
  }

  static TPC_INLINE int groupOf(const Workspace& w, int end, int /*which*/) {
    return facesWall(*w.geometry, stateOfEnd(w, end), 2) ? kNone : 2 * halfSectorOf(w, end) + end % 2;
  }

  template <class Visit>
  static TPC_INLINE void forEachGroupToSearch(const Workspace& w, const EndPoint& own, int /*which*/, Visit visit) {
    const int end = own.end;
    const Geometry& geometry = *w.geometry;
    const Settings::Link& cuts = w.settings.link;
    const TrackState<float>& state = stateOfEnd(w, end);

    const float maxGap = longestGap(w);
    const float tanLambda = state.tanLambda;
    const float secantSquared = fma(tanLambda, tanLambda, 1.0F);
    const auto mayMeet = [&](const EndPoint& other) {
      const float dx = other.x - own.x;
      const float dy = other.y - own.y;
      const float ahead = fma(dx, own.cosPhi, dy * own.sinPhi);
      const float margin = fma(abs(ahead), 0.15F, 3.0F);
      const float offCircle = fma(0.5F * other.curvature, fma(dx, dx, dy * dy), fma(dy, own.cosPhi, -dx * own.sinPhi));
      const float offZ = fma(-tanLambda, ahead, other.z - own.z);
      return static_cast<int>(abs(offZ) < fma(margin, secantSquared, 4 * cuts.electrodeSigmaZ)) &
             static_cast<int>(abs(offCircle) < margin) & static_cast<int>(ahead > -cuts.maxOverlap) &
             static_cast<int>(ahead < maxGap);
    };

    // A track that clearly moves round one way is not looked for behind it.
    const float round = fma(state.x, state.sinPhi, -state.y * state.cosPhi) / state.x;
    const int halves = 2 * geometry.sectors;
    for (int step = round > 0.2F ? 0 : -geometry.linkReach; step <= (round < -0.2F ? 0 : geometry.linkReach); ++step) {
      const int halfSector = (halfSectorOf(w, end) + step + halves) % halves;
      visit(2 * halfSector + 1 - end % 2, reachInTanLambda(state, 0.01F), mayMeet);
    }
  }
};

/// The track turns back, in the gas or beyond a wall. All its legs circle one centre, so a group is the ends of one
/// kind whose centres lie in one sector, and that curve the same way.
struct LooperSearch {
  enum : int { kInGas, kBeyondWall, kGroupsPerEnd };

  static TPC_INLINE bool mayTurn(const Workspace& w, int end, int where) {
    const TrackState<float>& state = stateOfEnd(w, end);
    const float curvature = state.qOverPt * w.bend;
    if (!curls(*w.geometry, curvature)) return false;
    // An end that turns runs nearly along the rows, or does so after a slice's border and a short piece that was
    // missed.
    constexpr float kMissedArc = 20;
    if (where == kInGas) return fma(abs(curvature), kMissedArc, abs(state.sinPhi)) > 0.7F;
    return facesWall(*w.geometry, state, TPC_WALL_MARGIN) && !pointsAtCollisions(w, state);
  }

  static TPC_INLINE int sectorOfCentre(const Geometry& geometry, Centre centre) {
    const float laps = arcTangent(centre.y, centre.x) * (0.5F / TPC_PI) + 1;
    return sectorOf(geometry, truncate(clamp(laps, 0.0F, 1.5F) * toReal(geometry.sectors)));
  }

  static TPC_INLINE int group(int sector, int where, int end, bool curvesLeft) {
    return ((2 * sector + where) * 2 + (where == kBeyondWall ? end % 2 : 0)) * 2 + (curvesLeft ? 1 : 0);
  }

  static TPC_INLINE int groupOf(const Workspace& w, int end, int where) {
    if (!mayTurn(w, end, where)) return kNone;
    const EndPoint point = endPointOf(w, end);
    return group(sectorOfCentre(*w.geometry, centreOf(point)), where, end, point.curvature > 0);
  }

  template <class Visit>
  static TPC_INLINE void forEachGroupToSearch(const Workspace& w, const EndPoint& own, int where, Visit visit) {
    const int end = own.end;
    const TrackState<float>& state = stateOfEnd(w, end);

    const Centre centre = centreOf(own);
    const float spread = sqrt(max(state.cov(kQOverPt, kQOverPt), 0.0F)) / abs(state.qOverPt);
    const float radius = 1 / abs(own.curvature);
    const float margin = fma(min(fma(4.0F, spread, where == kInGas ? 0.15F : 0.35F), 1.0F), radius, 3.0F);
    const float longest = where == kInGas ? fma(2.0F, radius, w.settings.link.maxGap) : 2 * TPC_PI * radius;
    const float middleZ = fma(0.5F * longest, state.tanLambda, own.z);
    const float reachZ = fma(longest, fma(0.5F, abs(state.tanLambda), 0.02F), 3.0F);
    const auto mayMeet = [&](const EndPoint& other) {
      const Centre its = centreOf(other);
      return static_cast<int>(abs(other.z - middleZ) < reachZ) &
             static_cast<int>(square(its.x - centre.x) + square(its.y - centre.y) < square(margin));
    };
    const int sector = sectorOfCentre(*w.geometry, centre);
    for (int step = -1; step <= 1; ++step) {
      visit(group(wrapSector(*w.geometry, sector + step), where, end, own.curvature < 0),
            reachInTanLambda(state, where == kInGas ? 0.03F : 0.08F), mayMeet);
    }
  }
};

}  // namespace tpctrack::kernels
