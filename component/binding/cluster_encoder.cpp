#include "component/binding/cluster_encoder.hpp"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

#include "component/protocol/field_writer.hpp"
#include "tpctrack/v1/event.pb.h"
#include "tracker/records/event.hpp"

namespace tpctrack {
namespace {

constexpr std::size_t kWordBytes = 4;

static_assert(2 * kMaxSlicesPerSide <= UINT8_MAX);
static_assert(v1::ClusterBlock::kChargeFieldNumber - v1::ClusterBlock::kIdFieldNumber + 1 ==
              StridedClusters::kWordColumns.size());

}  // namespace

Bytes ClusterEncoder::encode(const StridedClusters& clusters, float bz) {
  std::vector<Block> blocks = count(clusters);
  layOut(blocks, clusters.readoutFlags.has_value(), bz);
  // A local copy stays in registers, whatever the stores of bytes may alias.
  const StridedClusters from = clusters;
  for (std::size_t index = 0; const std::uint8_t slice : sliceOf_) {
    Block& block = blocks[slice];
    const std::size_t place = block.filled++;
    for (std::size_t column = 0; column < from.words.size(); ++column) {
      std::memcpy(block.words[column] + place * kWordBytes, from.words[column].at(index), kWordBytes);
    }
    if (from.readoutFlags) std::memcpy(block.readoutFlags + place, from.readoutFlags->at(index), 1);
    ++index;
  }
  return {nullptr, {reinterpret_cast<const char*>(body_.data()), body_.size()}};
}

std::vector<ClusterEncoder::Block> ClusterEncoder::count(const StridedClusters& clusters) {
  if (clusters.count > kMaxClustersPerEvent) {
    throw std::invalid_argument(
        fmt::format("there are {} clusters, and the limit is {}", clusters.count, kMaxClustersPerEvent));
  }
  std::vector<Block> blocks(sliceCount_);
  sliceOf_.resize(clusters.count);
  for (std::size_t index = 0; std::uint8_t & copy : sliceOf_) {
    std::uint32_t slice = 0;
    std::memcpy(&slice, clusters.slice.at(index), kWordBytes);
    if (slice >= blocks.size()) {
      throw std::invalid_argument(
          fmt::format("cluster {}: slice is {}, outside 0 to {}", index, slice, sliceCount_ - 1));
    }
    copy = static_cast<std::uint8_t>(slice);
    ++blocks[slice].count;
    ++index;
  }
  return blocks;
}

void ClusterEncoder::layOut(std::vector<Block>& blocks, bool hasFlags, float bz) {
  const auto put = [&](auto& event) {
    event.real(v1::Event::kBzFieldNumber, bz);
    for (std::uint32_t slice = 0; Block & block : blocks) {
      event.message(v1::Event::kBlocksFieldNumber, [&](auto& fields) {
        fields.number(v1::ClusterBlock::kSliceFieldNumber, slice);
        for (int field = v1::ClusterBlock::kIdFieldNumber; std::uint8_t * &column : block.words) {
          fields.bytes(field++, block.count * kWordBytes, [&](std::uint8_t* to) { column = to; });
        }
        fields.bytes(v1::ClusterBlock::kReadoutFlagsFieldNumber, hasFlags ? block.count : 0,
                     [&](std::uint8_t* to) { block.readoutFlags = to; });
      });
      ++slice;
    }
  };
  body_.resize(FieldCounter::sizeOf(put));
  FieldWriter writer(body_.data());
  put(writer);
}

}  // namespace tpctrack
