// Walks an event's clusters, in either form.
#pragma once

#include <span>

#include "tracker/records/column.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack {

/// Calls `visit(index, row)`. The rows' counts must add up.
template <class Visit>
void forEachPadCluster(const PadBlock& block, Visit visit) {
  for (std::uint32_t row = 0, i = 0; row < block.rows; ++row) {
    for (const std::uint32_t end = i + at(block.rowCounts, row); i < end; ++i) visit(i, row);
  }
}

struct ClusterPlace {
  std::uint32_t id;
  std::uint32_t slice;
  std::uint32_t row;
};

struct EventClusters {
  std::span<const ClusterColumns> blocks{};
  std::span<const PadBlock> padBlocks{};

  /// Whether there is no block, not even an empty one.
  [[nodiscard]] bool absent() const { return blocks.empty() && padBlocks.empty(); }

  [[nodiscard]] std::uint64_t count() const {
    std::uint64_t all = 0;
    for (const ClusterColumns& block : blocks) all += block.count;
    for (const PadBlock& block : padBlocks) all += block.count;
    return all;
  }

  template <class Visit>
  void forEachPlace(Visit visit) const {
    for (const ClusterColumns& block : blocks) {
      for (std::uint32_t i = 0; i < block.count; ++i) visit(ClusterPlace{block.id[i], block.slice, block.row[i]});
    }
    for (const PadBlock& block : padBlocks) {
      forEachPadCluster(block, [&](std::uint32_t i, std::uint32_t row) {
        visit(ClusterPlace{block.idOf(i), block.slice, row});
      });
    }
  }
};

}  // namespace tpctrack
