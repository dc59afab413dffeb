// Pad clusters that own their memory, and their positions.
#pragma once

#include <vector>

#include "tracker/records/slice_clusters.hpp"

namespace tpctrack {

class SlicePads {
 public:
  /// In any order.
  void add(std::uint32_t row, PadCluster cluster, std::uint32_t id);

  /// Sorts them by row and time. The block points into this, until the next call, and lists ids only if they do not
  /// count up.
  PadBlock block(std::uint32_t slice, bool hasFlags);

 private:
  std::vector<std::uint32_t> rowOfCluster_;
  std::vector<PadCluster> clusters_;
  std::vector<std::uint32_t> ids_;
  std::vector<std::uint32_t> rowCounts_;
};

/// Appends the clusters of a block without a fault, in the slice's frame, as if their particles had passed at `t0`
/// bins. The detector's drift conditions and distortions are not applied.
void addPositions(const PadBlock& block, const Detector& detector, float driftVelocity, float t0, SliceClusters& to);

}  // namespace tpctrack
