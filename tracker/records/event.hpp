// What goes into the tracker and what comes out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "tracker/detector/detector.hpp"
#include "tracker/records/limits.hpp"
#include "tracker/records/output.hpp"
#include "tracker/records/pad_clusters.hpp"
#include "tracker/records/readout_flags.hpp"

namespace tpctrack {

inline constexpr std::uint32_t kMaxClustersPerSlice = kernels::kSliceHitCapacity;
inline constexpr std::uint32_t kMaxClustersPerEvent = kernels::kEventHitCapacity;
/// Tesla, either way.
inline constexpr float kMaxField = 20;
/// GeV. The fit takes a particle for a charged pion, unless its dE/dx says otherwise.
inline constexpr float kMassHypothesis = 0.13957F;

/// Clusters of one slice, in any order and in that slice's frame, as columns of `count` values that the caller owns.
/// They need not be aligned.
struct ClusterColumns {
  std::uint32_t slice = 0;
  std::uint32_t count = 0;
  const std::uint32_t* id = nullptr;
  const std::uint32_t* row = nullptr;
  const float* x = nullptr;
  const float* y = nullptr;
  const float* z = nullptr;
  const float* charge = nullptr;
  /// ReadoutFlag bits; other bits are passed over. If it is null, a cluster near its row's end counts as at an edge.
  const std::uint8_t* flags = nullptr;
};

/// Names the first fault of a block (its slice, or a cluster's row, position or charge), if it has one.
std::optional<std::string> findFault(const ClusterColumns& block, const Detector& detector);

/// Says what is wrong if more than a few of these clusters lie where their slice and row cannot have one, as they do in
/// another frame or unit. It looks at a sample, so that it takes next to no time. The blocks must have no fault.
std::optional<std::string> findMisplacement(std::span<const ClusterColumns> blocks, const Detector& detector);

struct EventInput {
  /// Tesla.
  float bz = 0;
  /// In any order; a slice may have any number of blocks.
  std::span<const ClusterColumns> blocks;
  /// Blocks of other slices are passed over.
  std::uint32_t firstSlice = 0;
  std::uint32_t lastSlice = UINT32_MAX;
  /// False stops after the slice outputs.
  bool merge = true;
  /// False takes the segments below in place of finding them, and only merges and fits. `blocks` must then hold all the
  /// clusters that they were found in, and an id that a segment lists must name one cluster of its slice.
  bool findSegments = true;
  /// Slice outputs of the same settings, with the slices in any order. Stubs are passed over, and found anew.
  std::span<const Segment> segments{};
  std::span<const std::uint32_t> segmentClusterIds{};

  /// Clusters by pad and time, in any order of blocks. A triggered event may have them beside `blocks`. A time frame
  /// has no others, and is neither split by slices nor given segments.
  std::span<const PadBlock> padBlocks{};
  /// Only pad blocks and time frames need it.
  Readout readout{};
  /// It takes the place of the detector's, unless it is null.
  const DistortionMap* distortions = nullptr;
};

struct StageTime {
  /// A lower-case word with static storage. A back end gives the same stages, in the same order, for every event.
  const char* name;
  /// On a CPU, the stages up to "select" are summed over threads; the later ones, which all share, are wall time.
  double seconds;
  /// The share of its lanes' steps that did work; 0 for a stage that does not step.
  double laneFill = 0;
};

/// Views of the tracker's memory, valid until its next event.
struct EventOutput {
  /// By slice. firstCluster and clusterCount index segmentClusterIds.
  std::span<const Segment> segments;
  std::span<const std::uint32_t> segmentClusterIds;
  /// By rising qOverPt at the first cluster, in a time frame window by window. firstCluster and clusterCount index the
  /// two columns below.
  std::span<const Track> tracks;
  std::span<const std::uint32_t> trackClusterIds;
  /// ClusterFlag bits.
  std::span<const std::uint8_t> trackClusterFlags;
  /// Beside trackClusterIds if the setting output.residuals asks for them, and otherwise empty.
  std::span<const Residual> residuals;
  /// By rising z, or in a time frame by rising time.
  std::span<const Collision> collisions;
  /// The names of the arrays and work limits that the event still exceeded at the largest capacity: tracks may be
  /// missing.
  std::span<const std::string_view> exceededLimits;
  /// How often the event was redone with more capacity.
  std::uint32_t retries = 0;
  /// Tracks and segments left out because their fit, or that of a stub's parent, failed.
  std::uint32_t failedFits = 0;
  std::span<const StageTime> stages;
  /// The one that made this output, with static storage.
  std::string_view backend;
  /// Wall time. The events of a batch share it, and their stages' times, by their clusters.
  double seconds = 0;
  /// The part of it that a CPU back end could not share among threads.
  double serialSeconds = 0;
  /// The windows of time in which it was tracked: one, unless it is a long time frame.
  std::uint32_t windows = 1;
};

}  // namespace tpctrack
