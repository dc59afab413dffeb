// Pad clusters of one row, as a back end loads them.
#pragma once

#include "tracker/records/column.hpp"
#include "tracker/records/pad_clusters.hpp"

namespace tpctrack {

// These read a cluster's two words apart, so that the compiler makes vectors of a loop over them.

inline std::uint32_t timeStepsAt(const PadCluster* clusters, std::size_t index) {
  return PadCluster{at(reinterpret_cast<const std::uint32_t*>(clusters), 2 * index), 0, 0}.timeSteps();
}
inline std::uint32_t padStepsAt(const PadCluster* clusters, std::size_t index) {
  return at(reinterpret_cast<const std::uint32_t*>(clusters), 2 * index + 1) & 0xFFFFU;
}
inline std::uint32_t chargeAt(const PadCluster* clusters, std::size_t index) {
  return at(reinterpret_cast<const std::uint32_t*>(clusters), 2 * index + 1) >> 16U;
}

struct PadRun {
  std::uint32_t slice;
  std::uint32_t row;
  std::uint32_t count;
  /// As PadBlock's.
  std::uint32_t firstId;
  const std::uint32_t* id;
  const PadCluster* clusters;
  bool hasFlags;

  /// Its clusters from `first` up to `end`.
  [[nodiscard]] PadRun part(std::uint32_t first, std::uint32_t end) const {
    return {slice, row, end - first, firstId + first, id == nullptr ? nullptr : id + first, clusters + first, hasFlags};
  }
};

/// Calls visit(run) for each row that has clusters. The block must have no fault.
template <class Visit>
void forEachRun(const PadBlock& block, Visit visit) {
  PadRun whole{block.slice, 0, block.count, block.firstId, block.id, block.clusters, block.hasFlags};
  for (std::uint32_t first = 0; whole.row < block.rows; ++whole.row) {
    const std::uint32_t end = first + at(block.rowCounts, whole.row);
    if (end > first) visit(whole.part(first, end));
    first = end;
  }
}

/// What turns pads and times into positions.
struct PadScale {
  const Detector* detector;
  /// The time at which a cluster lies on the pads, in steps.
  std::int32_t originStep;
  float cmPerTimeStep;
};

}  // namespace tpctrack
