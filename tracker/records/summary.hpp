// What a back end tells of an event, beside its segments and tracks.
#pragma once

#include "tracker/lanes/refill.hpp"

namespace tpctrack::kernels {

/// The parts of the work that are timed. Each has one or more kernels.
enum class Stage : int {
  kLoad,
  kIndex,
  kNeighbours,
  kSeeds,
  kFollow,
  kSelect,
  kSegments,
  kLink,
  kStubs,
  kSliceOutput,
  kCollect,
  kFit,
  kFinalise,
  kBeam,
  kTime,
  kCount
};

enum : int { kStages = static_cast<int>(Stage::kCount) };

/// Bits of Summary::exceeded. Every other array can hold the most that its input can give.
enum Limit : int {
  kLimitSeeds = 1,
  kLimitStubs = 2,
  kLimitGridCell = 4,
  kLimitSearchWindow = 8,
  kLimitLinkCandidates = 16,
  /// An event past one of these is redone with twice the capacity.
  kLimitsOfCapacity = kLimitSeeds | kLimitStubs,
  kBadCluster = 32,
};

/// How many segments or tracks are published, and how many clusters they list.
struct PublishedCounts {
  int records;
  int clusters;
};

/// All of it starts at 0.
struct Summary {
  PublishedCounts segments;
  PublishedCounts tracks;
  int collisions;
  /// 0 unless they are asked for.
  int residuals;
  /// Clusters, to a time frame's next window.
  int carried;
  int failedFits;
  int exceeded;
  LaneUse laneUse[kStages];
};

}  // namespace tpctrack::kernels
