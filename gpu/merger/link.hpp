// Links segments end to end. Ends that meet have opposite tanLambda, so they are sorted by it within a sector: once by
// the sector that they lie in, and those that curl again by the sector of their circle's centre, which all legs share.
// Each end offers itself to its cheapest partners, and two ends that are each other's cheapest are linked.
#pragma once

#include "gpu/merger/link_cost.hpp"

namespace tpctrack::kernel {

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

TPC_INLINE int sectorOfCentre(const Geometry& geometry, const EndPoint& point) {
  const Centre centre = centreOf(point);
  const float laps = arcTangent(centre.y, centre.x) * (0.5F / TPC_PI) + 1;
  return sectorOf(geometry, truncate(clamp(laps, 0.0F, 1.5F) * toReal(geometry.sectors)));
}

/// 16 bits of tanLambda are enough to search by, and sort faster than 32.
TPC_INLINE Key endKey(int group, float tanLambda) {
  return static_cast<Key>(group << 16 | truncate(fma(clamp(tanLambda, -31.0F, 31.0F), 1024.0F, 32768.0F)));
}

/// Item 2 * end is the end by its own sector; the next is the end by its centre's.
struct OrderEnds {
  static TPC_DEVICE int bound(const Workspace& w) { return 4 * w.capacity.segments; }
  static TPC_DEVICE int count(const Workspace& w) { return 4 * w.counts->segments; }
  static TPC_DEVICE Key key(const Workspace& w, int item) {
    const Geometry& geometry = *w.geometry;
    const TrackState<float>& state = stateOfEnd(w, item / 2);
    if (item % 2 == 0) return endKey(sectorOf(geometry, sliceOfEnd(w, item / 2)), state.tanLambda);
    if (!curls(geometry, state.qOverPt * w.bend)) return lastKey();
    return endKey(geometry.sectors + sectorOfCentre(geometry, endPointOf(w, item / 2)), state.tanLambda);
  }
  static TPC_DEVICE void run(Workspace& w, int rank) {
    if (w.sortedKeys[rank] != lastKey()) w.endPoints[rank] = endPointOf(w, w.order[rank] / 2);
  }
};

struct OverEnds {
  static TPC_DEVICE int bound(const Workspace& w) { return 2 * w.capacity.segments; }
  static TPC_DEVICE int count(const Workspace& w) { return 2 * w.counts->segments; }
};

struct MakeOffers : OverEnds {
  static TPC_DEVICE void run(Workspace& w, int end) {
    const Geometry& geometry = *w.geometry;
    const Settings::Link& cuts = w.settings.link;
    const TrackState<float>& state = stateOfEnd(w, end);
    const EndPoint own = endPointOf(w, end);
    const float tanLambda = state.tanLambda;
    const float secantSquared = fma(tanLambda, tanLambda, 1.0F);
    const float sigmaTanLambda = sqrt(max(2 * own.varianceTanLambda, 0.0F));
    Offers offers{{lastKey(), lastKey(), lastKey()}};
    w.bestOffer[end] = lastKey();

    // The quick looks only spare linkCost what it would refuse: their margins, in cm, are far wider than its errors.
    if (!facesWall(geometry, state, 3)) {
      const int sector = sectorOf(geometry, sliceOfEnd(w, end));
      const float reach = fma(4.0F, sigmaTanLambda, 0.01F * secantSquared);
      for (int step = -geometry.linkReach; step <= geometry.linkReach; ++step) {
        search(w, own, wrapSector(geometry, sector + step), tanLambda, reach, offers, [&](const EndPoint& other) {
          const float dx = other.x - own.x;
          const float dy = other.y - own.y;
          const float ahead = fma(dx, own.cosPhi, dy * own.sinPhi);
          const float left = fma(dy, own.cosPhi, -dx * own.sinPhi);
          const float margin = fma(abs(ahead), 0.15F, 3.0F);
          const float offCircle = fma(-0.5F * other.curvature, -fma(dx, dx, dy * dy), left);
          return static_cast<int>(abs(fma(-tanLambda, ahead, other.z - own.z)) <
                                  margin * secantSquared + cuts.electrodeSigmaZ * 4) &
                 static_cast<int>(abs(offCircle) < margin) & static_cast<int>(ahead > -cuts.maxOverlap);
        });
      }
    }
    if (curls(geometry, own.curvature)) {
      const int sector = sectorOfCentre(geometry, own);
      const Centre centre = centreOf(own);
      const float reach = fma(4.0F, sigmaTanLambda, (facesWall(geometry, state, 8) ? 0.08F : 0.04F) * secantSquared);
      const float spread = sqrt(max(state.cov(kQOverPt, kQOverPt), 0.0F)) / abs(state.qOverPt);
      const float margin = fma(min(fma(4.0F, spread, 0.25F), 1.0F), 1 / abs(own.curvature), 3.0F);
      for (int step = -1; step <= 1; ++step) {
        const int group = geometry.sectors + wrapSector(geometry, sector + step);
        search(w, own, group, tanLambda, reach, offers, [&](const EndPoint& other) {
          const Centre otherCentre = centreOf(other);
          return static_cast<int>(other.curvature * own.curvature < 0) &
                 static_cast<int>((other.z - own.z) * tanLambda > -5 * abs(tanLambda) - 0.5F) &
                 static_cast<int>(square(otherCentre.x - centre.x) + square(otherCentre.y - centre.y) < square(margin));
        });
      }
    }
    w.offers[end] = offers;
  }

 private:
  /// Ten times what the densest events have in one search.
  enum : int { kMaxEndsLookedAt = 4096 };

  template <class QuickLook>
  static TPC_INLINE void search(const Workspace& w, const EndPoint& own, int group, float tanLambda, float reach,
                                Offers& offers, QuickLook mayMeet) {
    const int items = OrderEnds::count(w);
    const int first = keysBelow(w, items, endKey(group, -tanLambda - reach));
    const int limit = min(items, first + kMaxEndsLookedAt);
    const Key highest = endKey(group, -tanLambda + reach);
    for (int rank = first; rank < limit && w.sortedKeys[rank] <= highest; ++rank) {
      const EndPoint& other = w.endPoints[rank];
      if (mayMeet(other) == 0 || other.end / 2 == own.end / 2) continue;
      // A pair is judged once, by the end whose search is wider.
      if (other.varianceTanLambda > own.varianceTanLambda) continue;
      float cost = 0;
      if (!linkCost(w, other.end, own.end, cost)) continue;
      Key offer = makeKey(sortableBits(cost), static_cast<unsigned>(other.end));
      for (Key& kept : offers.offer) {
        if (offer == kept) break;
        if (offer > kept) continue;
        const Key dearer = kept;
        kept = offer;
        offer = dearer;
      }
    }
  }
};

TPC_INLINE int endOfOffer(Key offer) { return static_cast<int>(offer & 0xFFFFFFFFU); }

/// Among the ends that are still free.
struct BidForEnds : OverEnds {
  static TPC_DEVICE void run(Workspace& w, int end) {
    if (w.partner[end] != kNone) return;
    for (const Key offer : w.offers[end].offer) {
      if (offer == lastKey() || w.partner[endOfOffer(offer)] != kNone) continue;
      eventMin(w.bestOffer[end], offer);
      eventMin(w.bestOffer[endOfOffer(offer)],
               makeKey(static_cast<unsigned>(offer >> 32U), static_cast<unsigned>(end)));
    }
  }
};

struct AcceptOffers : OverEnds {
  static TPC_DEVICE void run(Workspace& w, int end) {
    if (w.bestOffer[end] == lastKey()) return;
    const int other = endOfOffer(w.bestOffer[end]);
    if (endOfOffer(w.bestOffer[other]) == end) w.partner[end] = other;
  }
};

struct ClearBids : OverEnds {
  static TPC_DEVICE void run(Workspace& w, int end) { w.bestOffer[end] = lastKey(); }
};

}  // namespace tpctrack::kernel
