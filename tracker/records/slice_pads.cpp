#include "tracker/records/slice_pads.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tracker/records/column.hpp"

namespace tpctrack {
namespace {

template <class T>
void reorder(std::vector<T>& values, const std::vector<std::uint32_t>& order) {
  std::vector<T> ordered(values.size());
  std::ranges::transform(order, ordered.begin(), [&](std::uint32_t i) { return values[i]; });
  values = std::move(ordered);
}

}  // namespace

void SlicePads::add(std::uint32_t row, PadCluster cluster, std::uint32_t id) {
  rowOfCluster_.push_back(row);
  clusters_.push_back(cluster);
  ids_.push_back(id);
  if (row >= rowCounts_.size()) rowCounts_.resize(row + 1);
  ++rowCounts_[row];
}

PadBlock SlicePads::block(std::uint32_t slice, bool hasFlags) {
  std::vector<std::uint32_t> order(clusters_.size());
  std::iota(order.begin(), order.end(), 0U);
  const auto place = [&](std::uint32_t i) { return std::pair(rowOfCluster_[i], clusters_[i].timeSteps()); };
  if (!std::ranges::is_sorted(order, {}, place)) {
    std::ranges::stable_sort(order, {}, place);
    reorder(rowOfCluster_, order);
    reorder(clusters_, order);
    reorder(ids_, order);
  }
  const auto skips = [](std::uint32_t id, std::uint32_t next) { return next != id + 1; };
  const bool countUp = std::ranges::adjacent_find(ids_, skips) == ids_.end();
  return {.slice = slice,
          .count = static_cast<std::uint32_t>(clusters_.size()),
          .rowCounts = rowCounts_.data(),
          .rows = static_cast<std::uint32_t>(rowCounts_.size()),
          .clusters = clusters_.data(),
          .id = countUp ? nullptr : ids_.data(),
          .firstId = countUp && !ids_.empty() ? ids_.front() : 0,
          .hasFlags = hasFlags};
}

void addPositions(const PadBlock& block, const Detector& detector, float driftVelocity, float t0, SliceClusters& to) {
  const float side = block.slice < static_cast<std::uint32_t>(detector.slicesPerSide) ? 1 : -1;
  for (std::uint32_t row = 0, i = 0; row < block.rows; ++row) {
    const PadRow& pads = detector.rows[row];
    for (const std::uint32_t end = i + at(block.rowCounts, row); i < end; ++i) {
      const PadCluster cluster = at(block.clusters, i);
      const float along = side * (cluster.pad() - static_cast<float>(pads.pads - 1) / 2) * pads.padWidth;
      const bool isCircular = detector.rowShape == RowShape::kCircular;
      to.add({block.idOf(i), row, isCircular ? pads.x * std::cos(along / pads.x) : pads.x,
              isCircular ? pads.x * std::sin(along / pads.x) : along,
              side * (detector.driftLength - (cluster.time() - t0) * driftVelocity),
              static_cast<float>(cluster.charge)});
      if (block.hasFlags) to.flags.push_back(readoutFlagsOf(cluster.flags()));
    }
  }
}

}  // namespace tpctrack
