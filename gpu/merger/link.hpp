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
    const int group = w.partner[end] == kNone ? Search::groupOf(w, end, item % Search::kGroupsPerEnd) : kNone;
    return group == kNone ? lastKey() : endKey(group, stateOfEnd(w, end).tanLambda);
  }
  static TPC_DEVICE void run(Workspace& w, int rank) {
    if (rank == 0) w.counts->listedEnds = keysBelow(w, count(w), lastKey());
    if (w.sortedKeys[rank] != lastKey()) w.endPoints[rank] = endPointOf(w, w.order[rank] / Search::kGroupsPerEnd);
  }
};

/// In the order of their sort, so that one end's candidates are the next one's too.
struct OverListedEnds {
  static TPC_DEVICE int bound(const Workspace& w) { return w.capacity.items; }
  static TPC_DEVICE int count(const Workspace& w) { return w.counts->listedEnds; }
};

template <class Search>
struct MakeOffers : OverListedEnds {
  static TPC_DEVICE void run(Workspace& w, int rank) {
    Offers offers{{lastKey(), lastKey(), lastKey()}};
    const EndPoint own = w.endPoints[rank];
    const float tanLambda = stateOfEnd(w, own.end).tanLambda;
    Search::forEachGroupToSearch(
        w, own, w.order[rank] % Search::kGroupsPerEnd,
        [&](int group, float reach, const auto& mayMeet) { search(w, own, group, tanLambda, reach, offers, mayMeet); });
    w.offers[rank] = offers;
  }

 private:
  /// Ten times what the densest events have in one search.
  enum : int { kMaxEndsLookedAt = 2048 };

  template <class QuickLook>
  static TPC_INLINE void search(const Workspace& w, const EndPoint& own, int group, float tanLambda, float reach,
                                Offers& offers, const QuickLook& mayMeet) {
    const int items = count(w);
    const int first = keysBelow(w, items, endKey(group, -tanLambda - reach));
    const int limit = min(items, first + kMaxEndsLookedAt);
    const Key highest = endKey(group, -tanLambda + reach);
    if (limit < items && w.sortedKeys[limit] <= highest) eventOr(w.counts->exceeded, kLimitLinkCandidates);
    for (int rank = first; rank < limit && w.sortedKeys[rank] <= highest; ++rank) {
      const EndPoint& other = w.endPoints[rank];
      // A pair is judged once, by the end whose search is wider.
      if ((mayMeet(other) & static_cast<int>(other.varianceTanLambda <= own.varianceTanLambda)) == 0) continue;
      if (other.end / 2 == own.end / 2) continue;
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
struct BidForEnds : OverListedEnds {
  static TPC_DEVICE void run(Workspace& w, int rank) {
    if (w.offers[rank].offer[0] == lastKey()) return;
    const int end = w.endPoints[rank].end;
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
