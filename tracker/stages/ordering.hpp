// What kernels use around a sort or a scan.
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/records/limits.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// Turns the sort of an output round, to give each item's index in the output, and counts what is published.
struct RankOutput {
  /// The items that the sort dropped follow its end.
  InList<int> order;
  In<int> itemCount;
  /// By rank, from a scan.
  In<int> firstCluster;
  /// kNone for an item that is not published.
  Out<int> rankOfItem;
  InOut<PublishedCounts> published;

  [[nodiscard]] TPC_DEVICE int count() const { return *itemCount; }
  TPC_DEVICE void run(int rank) const {
    rankOfItem[order[rank]] = rank < order.size() ? rank : kNone;
    if (rank == 0) *published = {order.size(), firstCluster[order.size()]};
  }
};

/// For a sort by keys that an earlier kernel wrote.
struct ByGivenKeys {
  InList<Key> keys;

  [[nodiscard]] TPC_DEVICE int count() const { return keys.size(); }
  [[nodiscard]] TPC_DEVICE Key key(int item) const { return keys[item]; }
};

/// Copies the items that a sort has kept, in their order.
template <class Item>
struct GatherSorted {
  InList<int> order;
  In<Item> items;
  Out<Item> sorted;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }
  TPC_DEVICE void run(int rank) const { sorted[rank] = items[order[rank]]; }
};

/// For a scan: the hits of each segment or track of an output.
template <class Piece>
struct HitsByRank {
  InList<int> order;
  In<Piece> pieces;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }
  [[nodiscard]] TPC_DEVICE int amount(int rank) const { return pieces[order[rank]].hitCount; }
};

}  // namespace tpctrack::kernels
