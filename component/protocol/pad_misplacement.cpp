#include "component/protocol/pad_misplacement.hpp"

#include <fmt/format.h>

#include "tracker/records/column.hpp"
#include "tracker/records/slice_pads.hpp"

namespace tpctrack {

std::optional<std::string> findMisplacement(std::span<const PadBlock> blocks, const Readout& readout,
                                            const Detector& detector) {
  if (blocks.empty() || readout.isContinuous) return std::nullopt;
  // As many as are looked at of clusters by x, y and z.
  constexpr std::uint64_t kSamples = 512;
  std::uint64_t total = 0;
  for (const PadBlock& block : blocks) total += block.count;
  const std::uint64_t stride = total / kSamples + 1;

  std::vector<SliceClusters> positions(detector.sliceCount());
  std::uint64_t next = 0;
  for (const PadBlock& block : blocks) {
    SlicePads sample;
    for (std::uint32_t row = 0, end = 0; row < block.rows; ++row) {
      for (end += at(block.rowCounts, row); next < end; next += stride) {
        sample.add(row, at(block.clusters, next), block.idOf(static_cast<std::uint32_t>(next)));
      }
    }
    next -= block.count;
    addPositions(sample.block(block.slice, false), detector, readout.driftVelocity, readout.triggerTime,
                 positions[block.slice]);
  }
  const std::optional<std::string> misplacement = findMisplacement(toBlocks(positions), detector);
  if (!misplacement) return std::nullopt;
  return fmt::format("is the drift velocity {} cm a bin, and the trigger at bin {}? By those, {}",
                     readout.driftVelocity, readout.triggerTime, *misplacement);
}

}  // namespace tpctrack
