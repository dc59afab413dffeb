// An event's clusters by pad and time, in no more memory than they take in a message.
#pragma once

#include <cstdint>
#include <vector>

#include "tracker/records/pad_clusters.hpp"

namespace tpctrack {

struct PadEvent {
  std::uint32_t rowsPerSlice = 0;
  /// Slice after slice, and in each row after row, as are the clusters.
  std::vector<std::uint32_t> rowCounts{};
  std::vector<PadCluster> clusters{};
  /// If it is empty, a cluster's id is its index.
  std::vector<std::uint32_t> ids{};
  bool hasFlags = false;

  /// Within each row. It needs the ids.
  void sortByTime();
  /// One for each slice. They point into this, and list ids only where those do not count up.
  [[nodiscard]] std::vector<PadBlock> blocks() const;
  /// If the readout is of a time frame and leaves frameBins 0, it gets the length that just holds these clusters.
  [[nodiscard]] Readout withLength(Readout readout) const;
};

}  // namespace tpctrack
