// Finds each end's cheapest partners. Ends are sorted into buckets, of one kind, of neighbouring azimuth bins and, in a
// time frame, of one period, and within a bucket by tanLambda, which is opposite at two ends that meet.
#pragma once

#include "tracker/records/summary.hpp"
#include "tracker/stages/merger/link_cost.hpp"
#include "tracker/stages/merger/link_search.hpp"
#include "tracker/stages/merger/offers.hpp"
#include "tracker/stages/ordering.hpp"

namespace tpctrack::kernels {

struct EndKey {
  /// Fixed point. These bits are enough to search by, and sort faster than 32.
  using TanLambda = BitField<0, 16>;
  using Kind = FieldAbove<TanLambda, 3>;
  using Azimuth = FieldAbove<Kind, 6>;
  using Period = FieldAbove<Azimuth, 6>;
  static_assert(Kind::holds(kMaxEndKinds) && Azimuth::holds(2 * kSectorCapacity));

  /// A bucket spans 2^this azimuth bins: more where ends are few, since starting a search costs more than looking at a
  /// few more.
  static TPC_INLINE int binBitsOfBucket(const SegmentEnds& ends) {
    constexpr int kCrowdedSegments = 6000;
    const int segments = ends.segments.size() / (periodOf(ends, ends.layout->window.binnedLength) + 1);
    int bits = 0;
    while (bits < Azimuth::kEnd - Azimuth::kFirst && segments << bits < kCrowdedSegments) ++bits;
    return bits;
  }

  /// Of the drift time, on either side, that a |z| stands for. It is always 0 in a triggered event.
  static TPC_INLINE int periodOf(const SegmentEnds& ends, float distance) {
    if (ends.model->isTimeKnown != 0) return 0;
    return truncate(clamp(distance * (1 / ends.geometry->driftLength), 0.0F, toReal(Period::kMax)));
  }

  static TPC_INLINE int of(int period, int azimuth, int kind, float tanLambda) {
    constexpr float kSteepest = 31;
    constexpr float kSteps = 1024;
    constexpr float kZero = 32768;
    static_assert(kSteepest * kSteps < kZero && TanLambda::holds(static_cast<long>(2 * kZero)));
    return Period::of(period) | Azimuth::of(azimuth) | Kind::of(kind) |
           truncate(fma(clamp(tanLambda, -kSteepest, kSteepest), kSteps, kZero));
  }
  /// The buckets that one end searches have different ones.
  enum : int { kBookmarks = 32 };
  static TPC_INLINE int bookmarkOf(int key) { return Period::in(key) % 8 * 4 + Azimuth::in(key) % 4; }
};

/// The items are each end's listings. Only ends that are still free are listed.
template <class Search>
struct OrderEnds {
  SegmentEnds ends;
  In<int> partner;
  Out<EndListing<Search>> listings;

  [[nodiscard]] TPC_DEVICE int count() const { return Search::kListingsPerEnd * ends.size(); }

  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    const int end = item / Search::kListingsPerEnd;
    ends.prefetchEnd(end + kEndsAhead);
    EndListing<Search>& listing = listings[item];
    if (partner[end] != kNone || !Search::list(ends, end, item % Search::kListingsPerEnd, listing)) return lastKey();
    const int azimuth = listing.azimuthBin >> EndKey::binBitsOfBucket(ends);
    const int period = EndKey::periodOf(ends, ends.delayOf(listing.point.z));
    return static_cast<Key>(EndKey::of(period, azimuth, listing.kind, listing.tanLambda));
  }
};

/// What the quick looks read of the listed ends, by rank. Column is In, Out, or the sequence's Array.
template <template <class> class Column>
struct EndColumns {
  Column<float> x;
  Column<float> y;
  Column<float> z;
  Column<float> curvature;
  Column<float> varianceTanLambda;
  Column<int> azimuthBin;
  Column<int> key;

  template <template <class> class Other>
  operator EndColumns<Other>() const {
    return {x, y, z, curvature, varianceTanLambda, azimuthBin, key};
  }
};

template <class Search>
struct FillEndColumns {
  InList<int> order;
  In<Key> keys;
  In<EndListing<Search>> listings;
  EndColumns<Out> columns;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }

  TPC_DEVICE void run(int rank) const {
    prefetchLine(&listings[order.ahead(rank, kEndsAhead)]);
    const EndListing<Search>& listing = listings[order[rank]];
    columns.x[rank] = listing.point.x;
    columns.y[rank] = listing.point.y;
    columns.z[rank] = listing.point.z;
    columns.curvature[rank] = listing.point.curvature;
    columns.varianceTanLambda[rank] = listing.point.varianceTanLambda;
    columns.azimuthBin[rank] = listing.azimuthBin;
    columns.key[rank] = static_cast<int>(keys[rank]);
  }
};

template <class Search, class Real>
class OfferMaker;

/// It goes by rank, so that one end's candidates are the next one's too.
template <class Search>
struct MakeOffers {
  InList<int> order;
  In<EndListing<Search>> listings;
  EndColumns<In> columns;
  SegmentEnds ends;
  In<Material> wall;
  /// By rank.
  Out<Offers> offers;
  InOut<int> exceeded;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }

  template <class Real>
  TPC_DEVICE void run(int first, int end) const {
    OfferMaker<Search, Real> maker(*this);
    for (int rank = first; rank < end; ++rank) maker.findPairs(rank);
    while (maker.holdsPairs(1)) maker.judgePairs();
  }
  /// A crew takes a few ends, so that it has more pairs to judge at once. The last items have none.
  template <class Real>
  TPC_DEVICE void run(int item) const {
    constexpr int kEnds = 4;
    run<Real>(min(item * kEnds, count()), min((item + 1) * kEnds, count()));
  }
};

/// The lanes, or a crew's threads, are first one end's candidates, and then the pairs that passed the quick look.
template <class Search, class Real>
class OfferMaker {
 public:
  TPC_INLINE explicit OfferMaker(const MakeOffers<Search>& with)
      : with_(with), listed_(with.order.size()), binBits_(EndKey::binBitsOfBucket(with.ends)), bookmarks_{} {}

  TPC_INLINE void findPairs(int rank) {
    prefetchLine(&with_.listings[with_.order.ahead(rank, kEndsAhead / 3)]);
    prefetchLine(&with_.offers[rank + kEndsAhead]);
    if (leadsCrew()) with_.offers[rank] = Offers::noneOf(with_.order[rank] / Search::kListingsPerEnd);
    const EndListing<Search>& own = with_.listings[with_.order[rank]];
    const int lap = Search::azimuthBins(*with_.ends.geometry);
    int firstPeriod = 0;
    int lastPeriod = 0;
    if (with_.ends.model->isTimeKnown == 0) {
      // A track that heads for the electrode may go on from there, back to earlier times.
      const ZReach reach = Search::reachInZ(with_.ends, own);
      const float later = own.point.z * own.tanLambda > 0 ? reach.ahead : reach.behind;
      const float delay = with_.ends.delayOf(own.point.z);
      firstPeriod = EndKey::periodOf(with_.ends, delay - reach.ahead);
      lastPeriod = EndKey::periodOf(with_.ends, delay + later);
    }
    for (int bin = own.firstBin + (own.firstBin < 0 ? lap : 0), left = own.bins; left > 0;) {
      const int azimuth = bin >> binBits_;
      const int end = min(min((azimuth + 1) << binBits_, lap), bin + left);
      for (int period = firstPeriod; period <= lastPeriod; ++period) search(rank, own, period, azimuth, bin, end);
      left -= end - bin;
      bin = end < lap ? end : 0;
    }
  }

  [[nodiscard]] TPC_INLINE bool holdsPairs(int count) const { return Crew::vote(pairs_ >= count) != 0; }

  /// Takes the last vector of pairs, or what there is of it.
  TPC_DEVICE void judgePairs() {
    const int first = max(pairs_ - L::kWidth, 0);
    const ItemLanes<Real> lanes(first, pairs_);
    static_assert(Search::kListingsPerEnd <= 2, "a shift stands for the division");
    const auto endAt = [&](const int* ranks) {
      return gather(with_.order.data(), gather(ranks, max(lanes.item, Int<Real>(0)))) >> (Search::kListingsPerEnd - 1);
    };
    const Int<Real> own = endAt(seekers_);
    const Int<Real> other = endAt(candidates_);
    const LinkCost<Real> link = linkCost<Real>(with_.ends, *with_.wall, other, own);
    const Mask<Real> offered = lanes.valid && link.matches && segmentOfEnd(own) != segmentOfEnd(other);
    for (unsigned left = crewBits(offered); left != 0; left &= left - 1) {
      const int lane = lowestBit(left) % L::kWidth;
      const Offer offer = Crew::of(lowestBit(left), Offer::of(laneOf(link.cost, lane), laneOf(other, lane)));
      const int seeker = Crew::of(lowestBit(left), seekers_[first + lane]);
      if (leadsCrew()) with_.offers[seeker].add(offer);
    }
    pairs_ = first;
  }

 private:
  using L = Lanes<Real>;
  static_assert(kMaxLinkCandidates % int{kMaxLanes} == 0);

  /// One end's search of a bucket starts near where the last one's did.
  TPC_INLINE int endsBelow(int key) {
    const int* keys = with_.columns.key.data();
    const auto searchAll = [&] { return countWhile<Crew>(listed_, [&](int i) { return keys[i] < key; }); };
    // A crew searches all in as few loads as it would take to try a bookmark.
    if constexpr (Crew::kThreads > 1) return searchAll();
    int& bookmark = bookmarks_[EndKey::bookmarkOf(key)];
    const int first = max(bookmark - L::kWidth, 0);
    const int end = min(first + 2 * L::kWidth, listed_);
    const bool near = (first == 0 || keys[first - 1] < key) && (end == listed_ || keys[end] >= key);
    if (!near) return bookmark = searchAll();
    const auto below = [&](int from) { return countLanes(L::iota() + from < end && L::load(keys + from) < key); };
    return bookmark = first + below(first) + below(first + L::kWidth);
  }

  TPC_INLINE void search(int rank, const EndListing<Search>& own, int period, int azimuth, int firstBin, int endBin) {
    const EndColumns<In>& columns = with_.columns;
    const int first = endsBelow(EndKey::of(period, azimuth, own.soughtKind, -own.tanLambda - own.reach));
    const int limit = min(listed_, first + kMaxLinkCandidates);
    const int highest = EndKey::of(period, azimuth, own.soughtKind, -own.tanLambda + own.reach);
    if (limit < listed_ && columns.key[limit] <= highest) eventOr(*with_.exceeded, kLimitLinkCandidates);
    int next = first;
    do {
      const int at = next + Crew::thread();
      const EndPoint<Real> other{L::load(&columns.x[at]), L::load(&columns.y[at]), L::load(&columns.z[at]),
                                 L::load(&columns.curvature[at]), L::load(&columns.varianceTanLambda[at])};
      const Int<Real> bin = L::load(&columns.azimuthBin[at]);
      // A pair is judged once, by the end whose search is wider.
      const Mask<Real> passes =
          L::iota() + at < limit && L::load(&columns.key[at]) < highest + 1 && bin > firstBin - 1 && bin < endBin &&
          !(other.varianceTanLambda > own.point.varianceTanLambda) && Search::mayMeet(with_.ends, own, other);
      store(seekers_ + pairs_, Int<Real>(rank));
      storeWhere(passes, candidates_ + pairs_, L::iota() + at);
      pairs_ += countLanes(passes);
      // Only when the next look might not fit, so that a crew's threads mostly judge theirs together.
      if (holdsPairs(L::kWidth + 1)) judgePairs();
      next += L::kWidth * Crew::kThreads;
    } while (next < limit && columns.key[next] <= highest);
  }

  const MakeOffers<Search>& with_;
  int listed_;
  int binBits_;
  int bookmarks_[EndKey::kBookmarks];
  int pairs_ = 0;
  /// Ranks.
  int seekers_[2 * L::kWidth];
  int candidates_[2 * L::kWidth] = {};
};

}  // namespace tpctrack::kernels
