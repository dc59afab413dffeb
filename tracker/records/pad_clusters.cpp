#include "tracker/records/pad_clusters.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "tracker/detector/extent.hpp"
#include "tracker/records/pad_run.hpp"

namespace tpctrack {
namespace {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream joined;
  joined.precision(9);
  (joined << ... << parts);
  return joined.str();
}

std::uint32_t stepsOf(const char* name, double value, int stepsPerUnit, std::uint32_t mostSteps) {
  const double steps = std::round(value * stepsPerUnit);
  if (steps >= 0 && steps <= mostSteps) return static_cast<std::uint32_t>(steps);
  throw std::invalid_argument(
      text(name, " is ", value, ", not a number from 0 to ", static_cast<double>(mostSteps) / stepsPerUnit));
}

}  // namespace

PadCluster PadCluster::of(double pad, double time, double charge, unsigned flags) {
  return {stepsOf("time", time, kPadSteps, kMaxFrameBins * kPadSteps - 1) | stepsOf("flags", flags, 1, UINT8_MAX)
                                                                                << 24U,
          static_cast<std::uint16_t>(stepsOf("pad", pad, kPadSteps, UINT16_MAX)),
          static_cast<std::uint16_t>(stepsOf("charge", charge, 1, UINT16_MAX))};
}

std::uint32_t PadBlock::idOf(std::uint32_t index) const { return id == nullptr ? firstId + index : at(id, index); }

std::optional<std::string> findFault(const Readout& readout, const Detector& detector) {
  if (readout.driftVelocity == 0) return "clusters by pad and time need a drift velocity, and none is given";
  // Every TPC lies well within these, and a velocity in another unit mostly does not.
  constexpr float kFewestBins = 16;
  constexpr float kMostBins = 16384;
  const float bins = detector.driftLength / readout.driftVelocity;
  if (!(bins >= kFewestBins && bins <= kMostBins)) {
    return text("the drift velocity is ", readout.driftVelocity, ", outside ", detector.driftLength / kMostBins, " to ",
                detector.driftLength / kFewestBins, " cm a time bin");
  }
  if (readout.isContinuous && (readout.frameBins == 0 || readout.frameBins > kMaxFrameBins)) {
    return text("the frame's length is ", readout.frameBins, ", outside 1 to ", kMaxFrameBins, " time bins");
  }
  if (!readout.isContinuous && !(std::abs(readout.triggerTime) <= kMaxFrameBins)) {
    return text("the trigger's time is ", readout.triggerTime, ", not within ", kMaxFrameBins, " time bins of 0");
  }
  return std::nullopt;
}

std::optional<std::string> findFault(const PadBlock& block, const Detector& detector, const Readout& readout) {
  if (block.slice >= static_cast<std::uint32_t>(detector.sliceCount())) {
    return text("slice ", block.slice, " is outside 0 to ", detector.sliceCount() - 1);
  }
  if (block.rows > detector.rows.size()) {
    return text("slice ", block.slice, " has counts for ", block.rows, " rows, but the detector has ",
                detector.rows.size());
  }
  std::uint64_t counted = 0;
  for (std::uint32_t row = 0; row < block.rows; ++row) counted += at(block.rowCounts, row);
  if (counted != block.count) {
    return text("slice ", block.slice, " has ", block.count, " clusters, but its rows' counts add up to ", counted);
  }

  // In a triggered event, the times whose z lies well within kMaxCoordinate of 0.
  const double reach = 0.99 * kMaxCoordinate;
  const auto timeAt = [&](double height) {
    return readout.triggerTime + (detector.driftLength - height) / readout.driftVelocity;
  };
  const auto stepsAt = [](double time) {
    return static_cast<std::uint32_t>(std::clamp<double>(std::ceil(time * kPadSteps), 0, kMaxFrameBins * kPadSteps));
  };
  const std::uint32_t firstStep = readout.isContinuous ? 0 : stepsAt(timeAt(reach));
  const std::uint32_t endStep = stepsAt(readout.isContinuous ? readout.frameBins : timeAt(-reach));

  for (std::uint32_t row = 0, first = 0; row < block.rows; first += at(block.rowCounts, row++)) {
    // A pad reaches half its width beyond its middle.
    const auto lastPadStep = static_cast<std::uint32_t>(detector.rows[row].pads * kPadSteps - kPadSteps / 2);
    const auto faults = [&](std::size_t i) {
      return static_cast<int>(padStepsAt(block.clusters, i) > lastPadStep) |
             static_cast<int>(timeStepsAt(block.clusters, i) - firstStep >= endStep - firstStep);
    };
    // Sound blocks are the rule, so the first pass has no early exit and vectorises.
    int anyFault = 0;
    for (std::size_t i = first, end = first + at(block.rowCounts, row); i < end; ++i) anyFault |= faults(i);
    if (anyFault == 0) continue;

    std::uint32_t i = first;
    while (faults(i) == 0) ++i;
    const PadCluster cluster = at(block.clusters, i);
    const std::string which = text("slice ", block.slice, ", cluster ", block.idOf(i), ": ");
    if (cluster.padSteps > lastPadStep) {
      return text(which, "pad ", cluster.pad(), " is outside row ", row, ", which has ", detector.rows[row].pads,
                  " pads");
    }
    if (readout.isContinuous) {
      return text(which, "time ", cluster.time(), " is outside the frame, which has ", readout.frameBins, " bins");
    }
    return text(which, "time ", cluster.time(), " is too far from the trigger's, ", readout.triggerTime,
                ": is this a time frame?");
  }
  return std::nullopt;
}

}  // namespace tpctrack
