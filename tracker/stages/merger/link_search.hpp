// Where an end looks for its partner. A search lists an end, or does not, and has a quick look at each end that the
// listing seeks. The quick looks only spare linkCost what it would refuse: their margins are far wider than its errors.
#pragma once

#include "tracker/stages/merger/segment_ends.hpp"

namespace tpctrack::kernels {

/// What a quick look sees of an end, in the global frame.
template <class Real>
struct EndPoint {
  /// Of the end itself or, in the search for loopers, of its circle's centre.
  Real x;
  Real y;
  Real z;
  Real curvature;
  Real varianceTanLambda;
};

/// cm. How far from an end its partner may lie in z, the way that it heads and the other way.
struct ZReach {
  float ahead;
  float behind;
};

enum : int { kMaxEndKinds = 8 };

/// What a search knows of an end. Ends lie in azimuth bins round the beam, and are of a few kinds.
template <class Search>
struct alignas(64) EndListing {
  EndPoint<float> point;
  float tanLambda;
  int azimuthBin;
  int kind;
  /// Its partner is of this kind, in one of these azimuth bins, and this near to the opposite tanLambda.
  int soughtKind;
  int firstBin;
  int bins;
  float reach;
  typename Search::Window window;
};

TPC_INLINE EndPoint<float> endPointAt(const SegmentEnds& ends, int end, float x, float y) {
  const TrackState<float>& state = ends.stateOf(end);
  return {x, y, state.z, state.qOverPt * ends.model->curvatureScale, state.cov(kTanLambda, kTanLambda)};
}

/// `margin` is for scattering in the gap, at tanLambda = 0.
TPC_INLINE float reachInTanLambda(const Settings::Link& cuts, const TrackState<float>& end, float margin) {
  return fma(sqrt(max(end.cov(kTanLambda, kTanLambda), 0.0F)), cuts.tanLambdaSigmas,
             margin * fma(end.tanLambda, end.tanLambda, 1.0F));
}

/// The track goes on the same way through the rows: within a slice, over a border, or through the central electrode.
/// An azimuth bin is half a sector, and the kinds are inner and outer ends.
struct NearSearch {
  enum : int { kListingsPerEnd = 1 };
  /// The end's direction.
  struct Window {
    float cosPhi;
    float sinPhi;
  };

  static TPC_INLINE int azimuthBins(const Geometry& geometry) { return 2 * geometry.sectors; }

  static TPC_INLINE bool list(const SegmentEnds& ends, int end, int /*which*/, EndListing<NearSearch>& listing) {
    const Geometry& geometry = *ends.geometry;
    const Settings::NearSearch& cuts = ends.cuts->near;
    const TrackState<float>& state = ends.stateOf(end);
    if (facesWall(geometry, state, cuts.wallMargin)) return false;
    const GlobalEnd at(ends, end);
    const int bin = 2 * sectorOf(geometry, ends.sliceOf(end)) + (state.y > 0 ? 1 : 0);
    // A track that clearly moves round one way is not looked for behind it.
    const float sideways = fma(state.x, state.sinPhi, -state.y * state.cosPhi) / state.x;
    const int behind = geometry.linkReach * (sideways > cuts.minSidewaysSine ? 0 : 1);
    const int ahead = geometry.linkReach * (sideways < -cuts.minSidewaysSine ? 0 : 1);
    listing = {endPointAt(ends, end, at.x, at.y),
               state.tanLambda,
               bin,
               whichEnd(end),
               whichEnd(oppositeEnd(end)),
               bin - behind,
               behind + 1 + ahead,
               reachInTanLambda(*ends.cuts, state, cuts.tanLambdaMargin),
               {at.cosPhi, at.sinPhi}};
    return true;
  }

  static TPC_INLINE ZReach reachInZ(const SegmentEnds& ends, const EndListing<NearSearch>& own) {
    const Settings::Link& cuts = *ends.cuts;
    const float margin = cuts.near.margin * fma(own.tanLambda, own.tanLambda, 1.0F);
    return {fma(abs(own.tanLambda), ends.longestGap(), margin), fma(abs(own.tanLambda), cuts.maxOverlap, margin)};
  }

  template <class Real>
  static TPC_INLINE Mask<Real> mayMeet(const SegmentEnds& ends, const EndListing<NearSearch>& own,
                                       const EndPoint<Real>& other) {
    const Settings::Link& cuts = *ends.cuts;
    const float cosPhi = own.window.cosPhi;
    const float sinPhi = own.window.sinPhi;
    const Real dx = other.x - own.point.x;
    const Real dy = other.y - own.point.y;
    const Real ahead = fma(dx, Real(cosPhi), dy * sinPhi);
    const Real margin = fma(abs(ahead), Real(cuts.near.marginPerCm), Real(cuts.near.margin));
    const Real offCircle = fma(other.curvature * 0.5F, fma(dx, dx, dy * dy), fma(dy, Real(cosPhi), -(dx * sinPhi)));
    Real offZ = fma(-ahead, Real(own.tanLambda), other.z - own.point.z);
    if (ends.model->isTimeKnown == 0) {
      const Real apart = abs(other.z - ends.layout->window.mirrored(own.point.z));
      offZ = select(SegmentEnds::areMirrored(other.z, Real(own.point.z)),
                    max(apart - abs(ahead * own.tanLambda), Real(0.0F)), offZ);
    }
    const Real marginZ = fma(margin, Real(fma(own.tanLambda, own.tanLambda, 1.0F)),
                             Real(cuts.near.electrodeSigmas * cuts.electrodeSigmaZ));
    return abs(offZ) < marginZ && abs(offCircle) < margin && ahead > -cuts.maxOverlap && ahead < ends.longestGap();
  }
};

/// The track turns back, in the gas or beyond a wall. All its legs circle one centre, so an azimuth bin is the sector
/// in which that lies. Ends of one kind turn at the same wall, or in the gas, and curve the same way.
/// A stiff track that passes the beam, as a cosmic muon does, turns back too. Its point is its closest approach.
struct LooperSearch {
  enum : int { kInGas, kBeyondWall, kListingsPerEnd };
  struct Window {
    float middleZ;
    float reachZ;
    /// Between the two circles' centres.
    float maxDistance;
  };

  static TPC_INLINE int azimuthBins(const Geometry& geometry) { return geometry.sectors; }

  static TPC_INLINE bool list(const SegmentEnds& ends, int end, int where, EndListing<LooperSearch>& listing) {
    if (!ends.curls(ends.stateOf(end).qOverPt * ends.model->curvatureScale)) {
      return where == kInGas && listPassing(ends, end, listing);
    }
    if (!mayTurn(ends, end, where)) return false;
    const Settings::LooperSearch& cuts = ends.cuts->looper;
    const Settings::LooperTurn& turn = where == kInGas ? cuts.inGas : cuts.beyondWall;
    const TrackState<float>& state = ends.stateOf(end);
    const GlobalEnd at(ends, end);
    const float toCentre = 1 / (state.qOverPt * ends.fieldAt(state).curvatureScale);
    const EndPoint<float> centre =
        endPointAt(ends, end, fma(-toCentre, at.sinPhi, at.x), fma(toCentre, at.cosPhi, at.y));
    const int sector = binOf(*ends.geometry, centre);
    const int kind = kindOf(where == kInGas              ? kGas
                            : whichEnd(end) == kInnerEnd ? kInnerWall
                                                         : kOuterWall,
                            toCentre > 0);

    const float spread = sqrt(max(state.cov(kQOverPt, kQOverPt), 0.0F)) / abs(state.qOverPt);
    const float radius = abs(toCentre);
    const float maxDistance = fma(min(fma(cuts.curvatureSigmas, spread, turn.radiusMargin), 1.0F), radius, cuts.margin);
    const float longest = where == kInGas ? fma(ends.cuts->maxTurnAngle, radius, ends.cuts->maxGap) : 2 * kPi * radius;
    const float middleZ = fma(0.5F * longest, state.tanLambda, state.z);
    const float reachZ = fma(longest, fma(0.5F, abs(state.tanLambda), cuts.zMarginPerCm), cuts.margin);
    listing = {centre,
               state.tanLambda,
               sector,
               kind,
               kind ^ 1,
               sector - 1,
               3,
               reachInTanLambda(*ends.cuts, state, turn.tanLambdaMargin),
               {middleZ, reachZ, maxDistance}};
    return true;
  }

  static TPC_INLINE ZReach reachInZ(const SegmentEnds& /*ends*/, const EndListing<LooperSearch>& own) {
    const float toMiddle = abs(own.window.middleZ - own.point.z);
    return {own.window.reachZ + toMiddle, own.window.reachZ - toMiddle};
  }

  template <class Real>
  static TPC_INLINE Mask<Real> mayMeet(const SegmentEnds& ends, const EndListing<LooperSearch>& own,
                                       const EndPoint<Real>& other) {
    Mask<Real> isNearInZ = abs(other.z - own.window.middleZ) < own.window.reachZ;
    if (ends.model->isTimeKnown == 0 && own.point.z * own.tanLambda > 0) {
      isNearInZ = isNearInZ || abs(other.z - ends.layout->window.mirrored(own.point.z)) < 2 * own.window.reachZ;
    }
    return isNearInZ && square(other.x - own.point.x) + square(other.y - own.point.y) < square(own.window.maxDistance);
  }

 private:
  enum Site : int { kGas, kInnerWall, kOuterWall, kPassing, kSites };

  /// The sense is opposite at an end's partner.
  static TPC_INLINE int kindOf(Site site, bool sense) {
    static_assert(2 * kSites <= kMaxEndKinds);
    return 2 * site + (sense ? 1 : 0);
  }

  static TPC_INLINE int binOf(const Geometry& geometry, const EndPoint<float>& point) {
    const float laps = arcTangent(point.y, point.x) * (0.5F / kPi) + 1;
    return sectorOf(geometry, truncate(clamp(laps, 0.0F, 1.5F) * toReal(geometry.sectors)));
  }

  static TPC_INLINE bool listPassing(const SegmentEnds& ends, int end, EndListing<LooperSearch>& listing) {
    const Settings::Link& cuts = *ends.cuts;
    const TrackState<float>& state = ends.stateOf(end);
    if (whichEnd(end) != kInnerEnd) return false;
    // How far the beam lies to the left of the track's tangent. Most ends point at it, and need no more work.
    const float lever = fma(state.x, state.sinPhi, -(state.y * state.cosPhi));
    if (abs(lever) < cuts.originRadius) return false;
    const float scale = ends.fieldAt(state).curvatureScale;
    const Approach<float> closest = closestApproach(state, 0.0F, 0.0F, scale);
    if (abs(closest.miss) < cuts.originRadius || closest.arc < -cuts.maxOverlap) return false;
    if (closest.arc > cuts.maxGap && !facesWall(*ends.geometry, state, cuts.wallMargin)) return false;

    const GlobalEnd at(ends, end);
    float cosPhi = at.cosPhi;
    float sinPhi = at.sinPhi;
    rotateFrame(cosPhi, sinPhi, sinCos(-closest.arc * state.qOverPt * scale));
    const EndPoint<float> point = endPointAt(ends, end, closest.miss * sinPhi, -closest.miss * cosPhi);
    const int bin = binOf(*ends.geometry, point);
    const int kind = kindOf(kPassing, closest.miss > 0);
    const float longest = max(closest.arc, 0.0F) + max(closest.arc, cuts.maxGap);
    const float reachZ = fma(longest, fma(0.5F, abs(state.tanLambda), cuts.looper.zMarginPerCm), cuts.looper.margin);
    listing = {point,
               state.tanLambda,
               bin,
               kind,
               kind ^ 1,
               bin - 1,
               3,
               reachInTanLambda(cuts, state, cuts.looper.inGas.tanLambdaMargin),
               {fma(0.5F * longest, state.tanLambda, state.z), reachZ, cuts.looper.passingMargin}};
    return true;
  }

  static TPC_INLINE bool mayTurn(const SegmentEnds& ends, int end, int where) {
    const Settings::Link& cuts = *ends.cuts;
    const TrackState<float>& state = ends.stateOf(end);
    const float curvature = state.qOverPt * ends.model->curvatureScale;
    if (where == kInGas) return fma(abs(curvature), cuts.looper.missedArc, abs(state.sinPhi)) > cuts.looper.minSinPhi;
    return facesWall(*ends.geometry, state, cuts.wallMargin) && !pointsAtCollisions(ends, end);
  }

  /// Whether an end heads back to where collisions happen. Two such tracks often lie on one helix by chance.
  static TPC_INLINE bool pointsAtCollisions(const SegmentEnds& ends, int end) {
    // The two mostly lie on different sides, which a time frame does not link through a wall.
    if (ends.model->isTimeKnown == 0) return false;
    const TrackState<float>& state = ends.stateOf(end);
    float beamX = ends.geometry->beamX;
    float beamY = ends.geometry->beamY;
    rotateFrame(beamX, beamY, rotationFromGlobal(*ends.geometry, ends.sliceOf(end)));
    const Approach<float> approach = closestApproach(state, beamX, beamY, ends.model->curvatureScale);
    return state.cosPhi < 0 && abs(approach.miss) < ends.cuts->originRadius &&
           abs(fma(approach.arc, state.tanLambda, state.z)) < ends.cuts->originZ;
  }
};

}  // namespace tpctrack::kernels
