// Where an end looks for its partner. A search names the groups that an end is listed in and those that it looks
// through, with a reach in tanLambda and a quick look at each end there. The quick looks only spare linkCost what it
// would refuse: their margins are far wider than its errors.
#pragma once

#include "gpu/merger/link_cost.hpp"

namespace tpctrack::kernels {

/// An end's position and direction in the global frame.
struct GlobalEnd {
  float x;
  float y;
  float cosPhi;
  float sinPhi;

  TPC_INLINE GlobalEnd(const Workspace& w, int end) {
    const TrackState<float>& state = stateOfEnd(w, end);
    const SinCos<float> turn = turnToGlobal(*w.geometry, sliceOfEnd(w, end));
    x = state.x;
    y = state.y;
    cosPhi = state.cosPhi;
    sinPhi = state.sinPhi;
    turnFrame(x, y, turn);
    turnFrame(cosPhi, sinPhi, turn);
  }
};

TPC_INLINE EndPoint<float> endPointAt(const Workspace& w, int end, float x, float y) {
  const TrackState<float>& state = stateOfEnd(w, end);
  return {x, y, state.z, state.qOverPt * w.bend, state.cov(kTanLambda, kTanLambda)};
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

  static TPC_INLINE EndPoint<float> pointOf(const Workspace& w, int end) {
    const GlobalEnd at(w, end);
    return endPointAt(w, end, at.x, at.y);
  }

  template <class Real, class Visit>
  static TPC_INLINE void forEachGroupToSearch(const Workspace& w, int end, int /*which*/, Visit visit) {
    const Geometry& geometry = *w.geometry;
    const Settings::Link& cuts = w.settings.link;
    const TrackState<float>& state = stateOfEnd(w, end);
    const GlobalEnd own(w, end);
    const float maxGap = longestGap(w);
    const float secantSquared = fma(state.tanLambda, state.tanLambda, 1.0F);
    const auto mayMeet = [&](const EndPoint<Real>& other) {
      const Real dx = other.x - own.x;
      const Real dy = other.y - own.y;
      const Real ahead = dx * own.cosPhi + dy * own.sinPhi;
      const Real margin = abs(ahead) * 0.15F + 3.0F;
      const Real offCircle = other.curvature * 0.5F * fma(dx, dx, dy * dy) + (dy * own.cosPhi - dx * own.sinPhi);
      const Real offZ = other.z - state.z - ahead * state.tanLambda;
      return abs(offZ) < margin * secantSquared + 4 * cuts.electrodeSigmaZ && abs(offCircle) < margin &&
             ahead > -cuts.maxOverlap && ahead < maxGap;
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
    return facesWall(*w.geometry, state, TPC_WALL_MARGIN) && !pointsAtCollisions(w, state, sliceOfEnd(w, end));
  }

  static TPC_INLINE EndPoint<float> pointOf(const Workspace& w, int end) {
    const GlobalEnd at(w, end);
    const float radius = 1 / (stateOfEnd(w, end).qOverPt * w.bend);
    return endPointAt(w, end, fma(-radius, at.sinPhi, at.x), fma(radius, at.cosPhi, at.y));
  }

  static TPC_INLINE int sectorOfCentre(const Geometry& geometry, const EndPoint<float>& centre) {
    const float laps = arcTangent(centre.y, centre.x) * (0.5F / TPC_PI) + 1;
    return sectorOf(geometry, truncate(clamp(laps, 0.0F, 1.5F) * toReal(geometry.sectors)));
  }

  static TPC_INLINE int group(int sector, int where, int end, bool curvesLeft) {
    return ((2 * sector + where) * 2 + (where == kBeyondWall ? end % 2 : 0)) * 2 + (curvesLeft ? 1 : 0);
  }

  static TPC_INLINE int groupOf(const Workspace& w, int end, int where) {
    if (!mayTurn(w, end, where)) return kNone;
    const EndPoint<float> point = pointOf(w, end);
    return group(sectorOfCentre(*w.geometry, point), where, end, point.curvature > 0);
  }

  template <class Real, class Visit>
  static TPC_INLINE void forEachGroupToSearch(const Workspace& w, int end, int where, Visit visit) {
    const TrackState<float>& state = stateOfEnd(w, end);

    const EndPoint<float> own = pointOf(w, end);
    const float spread = sqrt(max(state.cov(kQOverPt, kQOverPt), 0.0F)) / abs(state.qOverPt);
    const float radius = 1 / abs(own.curvature);
    const float margin = fma(min(fma(4.0F, spread, where == kInGas ? 0.15F : 0.35F), 1.0F), radius, 3.0F);
    const float longest = where == kInGas ? fma(2.0F, radius, w.settings.link.maxGap) : 2 * TPC_PI * radius;
    const float middleZ = fma(0.5F * longest, state.tanLambda, own.z);
    const float reachZ = fma(longest, fma(0.5F, abs(state.tanLambda), 0.02F), 3.0F);
    const auto mayMeet = [&](const EndPoint<Real>& other) {
      return abs(other.z - middleZ) < reachZ && square(other.x - own.x) + square(other.y - own.y) < square(margin);
    };
    const int sector = sectorOfCentre(*w.geometry, own);
    for (int step = -1; step <= 1; ++step) {
      visit(group(wrapSector(*w.geometry, sector + step), where, end, own.curvature < 0),
            reachInTanLambda(state, where == kInGas ? 0.03F : 0.08F), mayMeet);
    }
  }
};

}  // namespace tpctrack::kernels
