// Links segments end to end. Ends are sorted into groups that may meet, and within a group by tanLambda, which is
// opposite at two ends that do. Each end offers itself to its cheapest partners, and two ends that are each other's
// cheapest are linked.
#pragma once

#include "gpu/math/borrow.hpp"
#include "gpu/merger/link_search.hpp"

namespace tpctrack::kernels {

/// 16 bits of tanLambda are enough to search by, and sort faster than 32.
TPC_INLINE Key endKey(int group, float tanLambda) {
  return static_cast<Key>(group << 16 | truncate(fma(clamp(tanLambda, -31.0F, 31.0F), 1024.0F, 32768.0F)));
}

template <class Search>
struct OrderEnds {
  static TPC_DEVICE int bound(const Workspace& w) { return 2 * Search::kGroupsPerEnd * w.capacity.segments; }
  static TPC_DEVICE int count(const Workspace& w) { return 2 * Search::kGroupsPerEnd * w.counts->segments; }
  static TPC_DEVICE Key key(const Workspace& w, int item) {
    const int end = item / Search::kGroupsPerEnd;
    warmEnd(w, end + kEndsAhead);
    const int group = w.partner[end] == kNone ? Search::groupOf(w, end, item % Search::kGroupsPerEnd) : kNone;
    return group == kNone ? lastKey() : endKey(group, stateOfEnd(w, end).tanLambda);
  }
  static TPC_DEVICE void run(Workspace& w, int rank) {
    if (rank == 0) w.counts->listedEnds = sortedItems(w, count(w));
    if (w.sortedKeys[rank] == lastKey()) return;
    warmEnd(w, w.order[min(rank + kEndsAhead, count(w) - 1)] / Search::kGroupsPerEnd);
    const EndPoint<float> point = Search::pointOf(w, w.order[rank] / Search::kGroupsPerEnd);
    w.endX[rank] = point.x;
    w.endY[rank] = point.y;
    w.endZ[rank] = point.z;
    w.endCurvature[rank] = point.curvature;
    w.endVariance[rank] = point.varianceTanLambda;
    w.endKey[rank] = static_cast<int>(w.sortedKeys[rank]);
  }
};

/// In the order of their sort, so that one end's candidates are the next one's too.
struct OverListedEnds {
  static TPC_DEVICE int bound(const Workspace& w) { return w.capacity.items; }
  static TPC_DEVICE int count(const Workspace& w) { return w.counts->listedEnds; }
};

/// Here the lanes are one end's candidates.
template <class Search>
struct MakeOffers : OverListedEnds {
  template <class Real>
  static TPC_DEVICE void run(Workspace& w, int firstRank, int endRank) {
    Bookmarks bookmarks{};
    for (int rank = firstRank; rank < endRank; ++rank) {
      warmEnd(w, w.order[min(rank + kEndsAhead / 3, count(w) - 1)] / Search::kGroupsPerEnd);
      const int item = w.order[rank];
      Offers offers{item / Search::kGroupsPerEnd, {lastKey(), lastKey(), lastKey()}};
      Search::template forEachGroupToSearch<Real>(w, offers.end, item % Search::kGroupsPerEnd,
                                                  [&](int group, float reach, const auto& mayMeet) {
                                                    search<Real>(w, bookmarks, group, reach, mayMeet, offers);
                                                  });
      warmLine(&w.offers[rank + kEndsAhead]);
      w.offers[rank] = offers;
    }
  }

 private:
  /// Ten times what the densest events have in one search, and a whole number of vectors.
  enum : int { kMaxEndsLookedAt = 128 * kMaxLanes };

  /// One end's search of a group starts near where the last one's did.
  struct Bookmarks {
    enum : int { kGroups = 32, kNear = 16 };
    int rank[kGroups];

    TPC_INLINE int endsBelow(const Workspace& w, int key) {
      const int* keys = w.endKey.data();
      int& mark = rank[(key >> 16) % kGroups];
      const int first = max(mark - kNear, 0);
      const int end = min(first + 2 * kNear, count(w));
      const bool near = (first == 0 || keys[first - 1] < key) && (end == count(w) || keys[end] >= key);
      if (!near) return mark = countBelow(keys, count(w), key);
      int below = first;
      for (int i = first; i < end; ++i) below += keys[i] < key ? 1 : 0;
      return mark = below;
    }
  };

  template <class Real, class QuickLook>
  static TPC_INLINE void search(const Workspace& w, Bookmarks& bookmarks, int group, float reach,
                                const QuickLook& mayMeet, Offers& offers) {
    const TrackState<float>& own = stateOfEnd(w, offers.end);
    const int first = bookmarks.endsBelow(w, static_cast<int>(endKey(group, -own.tanLambda - reach)));
    const int limit = min(count(w), first + kMaxEndsLookedAt);
    const auto highest = static_cast<int>(endKey(group, -own.tanLambda + reach));
    if (limit < count(w) && w.endKey[limit] <= highest) eventOr(w.counts->exceeded, kLimitLinkCandidates);
    for (int rank = first; rank < limit && w.endKey[rank] <= highest; rank += Lanes<Real>::kWidth) {
      using L = Lanes<Real>;
      const EndPoint<Real> other{L::load(&w.endX[rank]), L::load(&w.endY[rank]), L::load(&w.endZ[rank]),
                                 L::load(&w.endCurvature[rank]), L::load(&w.endVariance[rank])};
      // A pair is judged once, by the end whose search is wider.
      const Mask<Real> candidates = mayMeet(other) && !(other.varianceTanLambda > own.cov(kTanLambda, kTanLambda)) &&
                                    L::iota() + rank < limit && L::load(&w.endKey[rank]) < highest + 1;
      for (unsigned lanes = laneBits(candidates); lanes != 0; lanes &= lanes - 1) {
        consider(w, w.order[rank + lowestBit(lanes)] / Search::kGroupsPerEnd, offers);
      }
    }
  }

  static TPC_DEVICE void consider(const Workspace& w, int other, Offers& offers) {
    float cost = 0;
    if (other / 2 == offers.end / 2 || !linkCost(w, other, offers.end, cost)) return;
    Key offer = makeKey(sortableBits(cost), static_cast<unsigned>(other));
    for (Key& kept : offers.offer) {
      if (offer == kept) break;
      if (offer > kept) continue;
      const Key dearer = kept;
      kept = offer;
      offer = dearer;
    }
  }
};

TPC_INLINE int endOfOffer(Key offer) { return static_cast<int>(offer & 0xFFFFFFFFU); }

/// Among the ends that are still free.
struct BidForEnds : OverListedEnds {
  static TPC_DEVICE void run(Workspace& w, int rank) {
    if (w.offers[rank].offer[0] == lastKey()) return;
    const int end = w.offers[rank].end;
    if (w.partner[end] != kNone) return;
    for (const Key offer : w.offers[rank].offer) {
      if (offer == lastKey() || w.partner[endOfOffer(offer)] != kNone) continue;
      eventMin(w.bestOffer[end], offer);
      eventMin(w.bestOffer[endOfOffer(offer)],
               makeKey(static_cast<unsigned>(offer >> 32U), static_cast<unsigned>(end)));
    }
  }
};

struct OverEnds {
  static TPC_DEVICE int bound(const Workspace& w) { return 2 * w.capacity.segments; }
  static TPC_DEVICE int count(const Workspace& w) { return 2 * w.counts->segments; }
};

struct AcceptOffers : OverEnds {
  static TPC_DEVICE void run(Workspace& w, int end) {
    if (w.bestOffer[end] == lastKey()) return;
    const int other = endOfOffer(w.bestOffer[end]);
    if (endOfOffer(w.bestOffer[other]) == end) w.partner[end] = other;
  }
};

/// A leg often ends in a short segment, which cannot tell where its circle's centre is until it has its neighbour's
/// help.
struct BorrowFromNeighbours : OverEnds {
  static TPC_DEVICE void run(Workspace& w, int end) {
    if (const int later = min(end + kEndsAhead, count(w) - 1);
        w.partner[later] == kNone && w.partner[later ^ 1] != kNone) {
      warmEnd(w, later);
      warmEnd(w, w.partner[later ^ 1]);
    }
    const int neighbour = w.partner[end ^ 1];
    if (w.partner[end] != kNone || neighbour == kNone) return;
    TrackState<float>& tip = w.segments[end / 2].end[end % 2];
    TrackState<float> lender = stateOfEnd(w, neighbour);
    turnFrame(lender, turnBetween<float>(*w.geometry, sliceOfEnd(w, neighbour), sliceOfEnd(w, end)));
    reverse(lender);
    borrowMomentum(tip, lender, roughLength(tip, lender), w.followMaterial, w.settings.model.kneeChi2);
  }
};

struct ClearBids : OverEnds {
  static TPC_DEVICE void run(Workspace& w, int end) { w.bestOffer[end] = lastKey(); }
};

}  // namespace tpctrack::kernels
