#include "component/protocol/pad_block.hpp"

#include <fmt/format.h>

#include <cstring>

namespace tpctrack {
namespace {

static_assert(sizeof(PadCluster) == 8, "a record's bytes are those of ClusterBlock.pad_clusters");

/// `values` need not be aligned.
void copyColumn(const std::uint32_t* values, std::uint32_t count, google::protobuf::RepeatedField<std::uint32_t>& to) {
  if (count == 0) return;
  to.Reserve(static_cast<int>(count));
  std::memcpy(to.AddNAlreadyReserved(static_cast<int>(count)), values, count * sizeof(std::uint32_t));
}

}  // namespace

std::optional<std::string> findPadColumnFault(const v1::ClusterBlock& block) {
  const std::size_t bytes = block.pad_clusters().size();
  if (bytes % sizeof(PadCluster) != 0) {
    return fmt::format("slice {}: pad_clusters has {} bytes, not {} for each cluster", block.slice(), bytes,
                       sizeof(PadCluster));
  }
  const std::size_t count = bytes / sizeof(PadCluster);
  if (block.id_size() != 0 && static_cast<std::size_t>(block.id_size()) != count) {
    return fmt::format("slice {} has {} clusters, but {} ids", block.slice(), count, block.id_size());
  }
  if (block.row_size() + block.x_size() + block.y_size() + block.z_size() + block.charge_size() != 0 ||
      !block.readout_flags().empty()) {
    return fmt::format("slice {}: a block of clusters by pad and time has columns of the plain encoding",
                       block.slice());
  }
  return std::nullopt;
}

PadBlock viewPads(const v1::ClusterBlock& block) {
  return {.slice = block.slice(),
          .count = static_cast<std::uint32_t>(block.pad_clusters().size() / sizeof(PadCluster)),
          .rowCounts = block.row_counts().data(),
          .rows = static_cast<std::uint32_t>(block.row_counts_size()),
          .clusters = reinterpret_cast<const PadCluster*>(block.pad_clusters().data()),
          .id = block.id_size() == 0 ? nullptr : block.id().data(),
          .firstId = block.first_id(),
          .hasFlags = block.has_pad_flags()};
}

void packPads(const PadBlock& from, v1::ClusterBlock& to) {
  to.set_slice(from.slice);
  to.set_encoding(v1::COLUMN_ENCODING_PADS);
  copyColumn(from.rowCounts, from.rows, *to.mutable_row_counts());
  if (from.count > 0) to.set_pad_clusters(from.clusters, from.count * sizeof(PadCluster));
  from.id == nullptr ? to.set_first_id(from.firstId) : copyColumn(from.id, from.count, *to.mutable_id());
  to.set_has_pad_flags(from.hasFlags);
}

Readout unpackReadout(const v1::Readout& readout) {
  return {readout.drift_velocity(), readout.continuous(), readout.frame_bins(), readout.trigger_time()};
}

v1::Readout packReadout(const Readout& readout) {
  v1::Readout packed;
  packed.set_drift_velocity(readout.driftVelocity);
  packed.set_continuous(readout.isContinuous);
  packed.set_frame_bins(readout.frameBins);
  packed.set_trigger_time(readout.triggerTime);
  return packed;
}

}  // namespace tpctrack
