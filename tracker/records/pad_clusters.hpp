// Clusters as a TPC reads them out: by pad and time.
//
//   y = s (pad - (pads - 1) / 2) padWidth          s = 1 on the side z > 0, and -1 on the other
//   z = s (driftLength - (time - t0) velocity)     t0: when the particle passed
//
// On a circular row the first of these is a length along the arc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tracker/detector/detector.hpp"
#include "tracker/records/readout_flags.hpp"

namespace tpctrack {

/// Pads and time bins are counted in this many steps.
inline constexpr int kPadSteps = 64;
inline constexpr std::uint32_t kMaxFrameBins = (1U << 24U) / kPadSteps;
inline constexpr std::uint64_t kMaxClustersPerFrame = 1U << 27U;

enum PadFlag : unsigned char {
  /// It was cut out of a larger cluster, along the row or in time.
  kPadSplitInPad = 1U << 0U,
  kPadSplitInTime = 1U << 1U,
  kPadAtEdge = 1U << 2U,
  /// It has a single pad or a single time bin. The tracker takes no notice.
  kPadSingle = 1U << 3U,
};

/// From PadFlag bits to ReadoutFlag bits.
constexpr std::uint8_t readoutFlagsOf(unsigned padFlags) {
  return ((padFlags & kPadAtEdge) != 0 ? kReadoutEdge : 0) |
         ((padFlags & (kPadSplitInPad | kPadSplitInTime)) != 0 ? kReadoutSplit : 0);
}

struct PadCluster {
  /// The time in steps in the low 24 bits, and PadFlag bits above them.
  std::uint32_t timeAndFlags;
  std::uint16_t padSteps;
  std::uint16_t charge;

  /// Rounds each number to its step. Throws std::invalid_argument, which names the one that the record cannot hold.
  static PadCluster of(double pad, double time, double charge, unsigned flags = 0);

  [[nodiscard]] std::uint32_t timeSteps() const { return timeAndFlags & 0xFFFFFFU; }
  [[nodiscard]] unsigned flags() const { return timeAndFlags >> 24U; }
  [[nodiscard]] float time() const { return static_cast<float>(timeSteps()) / kPadSteps; }
  [[nodiscard]] float pad() const { return static_cast<float>(padSteps) / kPadSteps; }

  bool operator==(const PadCluster&) const = default;
};

/// Clusters of one slice, row after row, which the caller owns and which need not be aligned. Within a row they should
/// be in order of time: the tracker sorts a copy of a frame's block that is not.
struct PadBlock {
  std::uint32_t slice = 0;
  std::uint32_t count = 0;
  /// The number of clusters in each of the first `rows` rows.
  const std::uint32_t* rowCounts = nullptr;
  std::uint32_t rows = 0;
  const PadCluster* clusters = nullptr;
  /// If it is null, the ids count up from firstId.
  const std::uint32_t* id = nullptr;
  std::uint32_t firstId = 0;
  /// If not, a cluster near its row's end counts as at an edge.
  bool hasFlags = false;

  [[nodiscard]] std::uint32_t idOf(std::uint32_t index) const;
};

/// What turns an event's times into z.
struct Readout {
  /// cm a time bin.
  float driftVelocity = 0;
  /// Whether it is a time frame, in which each track's time is to be found.
  bool isContinuous = false;
  /// Of a frame: its clusters' times lie below this.
  std::uint32_t frameBins = 0;
  /// Of a triggered event: its t0, in bins.
  float triggerTime = 0;

  bool operator==(const Readout&) const = default;
};

/// Names what is wrong with a readout, such as a missing drift velocity.
std::optional<std::string> findFault(const Readout& readout, const Detector& detector);

/// Names the first fault of a block (its slice or its rows' counts, or a cluster's pad or time), if it has one. The
/// readout must have none.
std::optional<std::string> findFault(const PadBlock& block, const Detector& detector, const Readout& readout);

}  // namespace tpctrack
