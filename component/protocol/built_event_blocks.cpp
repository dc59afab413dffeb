// A built event's blocks: which it takes, and why it refuses the others.
#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "component/protocol/built_event.hpp"
#include "component/protocol/convert.hpp"
#include "component/protocol/packed_block.hpp"
#include "component/protocol/pad_block.hpp"
#include "component/protocol/refusal.hpp"

namespace tpctrack {
namespace {

std::optional<v1::Refusal> checkColumnLengths(const v1::ClusterBlock& block) {
  if (!block.pad_clusters().empty()) {
    return makeRefusal(
        v1::REFUSAL_REASON_MALFORMED,
        fmt::format("slice {} has pad_clusters, but not the encoding COLUMN_ENCODING_PADS", block.slice()));
  }
  const int flags = block.readout_flags().empty() ? block.id_size() : static_cast<int>(block.readout_flags().size());
  for (const auto& [name, size] :
       {std::pair("row", block.row_size()), std::pair("x", block.x_size()), std::pair("y", block.y_size()),
        std::pair("z", block.z_size()), std::pair("charge", block.charge_size()), std::pair("readout_flags", flags)}) {
    if (size == block.id_size()) continue;
    return makeRefusal(v1::REFUSAL_REASON_MALFORMED, fmt::format("slice {}: column {} has {} values, but id has {}",
                                                                 block.slice(), name, size, block.id_size()));
  }
  return std::nullopt;
}

bool haveSameClusters(const ClusterColumns& a, const ClusterColumns& b) {
  const auto same = [&](const auto* first, const auto* second) {
    return a.count == 0 || std::memcmp(first, second, a.count * sizeof *first) == 0;
  };
  return a.count == b.count && same(a.id, b.id) && same(a.row, b.row) && same(a.x, b.x) && same(a.y, b.y) &&
         same(a.z, b.z) && same(a.charge, b.charge) &&
         (a.flags == nullptr || b.flags == nullptr ? a.flags == b.flags : same(a.flags, b.flags));
}

}  // namespace

bool BuiltEvent::takeBlock(std::string_view bytes, v1::ClusterBlock* head) {
  PackedBlock packed;
  if (head != nullptr && !keepsBlocks()) packed.columns = viewPackedBlock(bytes, *head);
  if (head != nullptr && !packed.columns) packed.pads = viewPackedPads(bytes, *head);
  const bool isPacked = packed.columns || packed.pads;
  v1::ClusterBlock& block = isPacked ? *head : *v1::ClusterBlock::default_instance().New(&arena_);
  if (!isPacked && !block.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    refuse(makeRefusal(v1::REFUSAL_REASON_MALFORMED, "a block is not a valid tpctrack.v1.ClusterBlock"));
    return true;
  }

  bodyBytes_ += block.pad_clusters().size();

  const bool isOthers = block.slice() < clustersOfSlice_.size() && !wanted_.contains(block.slice());
  if (isOthers && !rules_.mergesSettings) return true;

  std::optional<v1::Refusal> refusal;
  std::optional<std::string> fault = tally_.findFault(block);
  if (isOthers) fault = fmt::format("slice {} is outside the result's {}", block.slice(), wanted_.text());
  if (!fault && contributions_ && !rules_.mergesSettings) {
    const std::uint32_t contribution = tally_.namesSources() ? block.source() : block.slice();
    if (contributions_->empty() || contributions_->back() != contribution) contributions_->push_back(contribution);
  }
  if (fault) {
    refusal = makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY, std::move(*fault));
  } else if (const std::optional<std::uint32_t> earlier = tally_.add(block, messages_)) {
    if (*earlier != messages_ && !contradictsEarlier(block, packed)) return false;
    refusal = makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY,
                          fmt::format("slice {}: part {} comes {}", block.slice(), block.part(),
                                      *earlier == messages_ ? "twice in one message" : "again with other clusters"));
  } else if (!objection_) {
    // The block counts as come whatever its clusters are like: its sender has no better one to wait for.
    refusal = holdsPads(block) ? takePads(block, packed.pads, bytes) : takeColumns(block, packed.columns, bytes);
    if (isPacked && !refusal) ++blocksInPlace_;
  }
  if (refusal) {
    refusal->set_source(block.source());
    refusal->set_slice(block.slice());
    refuse(*refusal);
  }
  return true;
}

std::optional<v1::Refusal> BuiltEvent::takeColumns(const v1::ClusterBlock& block,
                                                   const std::optional<ClusterColumns>& packed,
                                                   std::string_view bytes) {
  if (mayBeFrame() && readout_ && (packed ? packed->count : block.id_size()) > 0) {
    refusePositions(block.slice());
    return std::nullopt;
  }
  if (auto refusal = packed ? checkSize(packed->slice, packed->count) : checkClusters(block)) return refusal;
  const ClusterColumns columns = packed ? *packed : viewColumns(block);
  if (keepsBlocks()) blocks_.push_back(&block);
  columns_.push_back(columns);
  origins_.emplace_back(block.source(), block.part());
  unchecked_.push_back(packed ? bytes : std::string_view());
  clustersOfSlice_[block.slice()] += columns.count;
  summary_.set_clusters(summary_.clusters() + columns.count);
  return std::nullopt;
}

bool BuiltEvent::contradictsEarlier(const v1::ClusterBlock& block, const PackedBlock& packed) {
  for (std::size_t i = indexOfBlock_.size(); i < columns_.size(); ++i) {
    indexOfBlock_[{columns_[i].slice, origins_[i].first, origins_[i].second}] = i;
  }
  for (std::size_t i = indexOfPads_.size(); i < pads_.size(); ++i) indexOfPads_[padOrigins_[i].identity] = i;
  const BlockIdentity identity{block.slice(), block.source(), block.part()};
  if (const auto pads = indexOfPads_.find(identity); pads != indexOfPads_.end()) {
    return holdsOtherPads(block, packed.pads, pads_[pads->second]);
  }
  const auto earlier = indexOfBlock_.find(identity);
  if (earlier == indexOfBlock_.end()) return false;
  if (holdsPads(block) || (!packed.columns && checkColumnLengths(block))) return true;
  return !haveSameClusters(columns_[earlier->second], packed.columns ? *packed.columns : viewColumns(block));
}

std::optional<v1::Refusal> BuiltEvent::checkClusters(const v1::ClusterBlock& block) const {
  if (block.encoding() != v1::COLUMN_ENCODING_PLAIN) {
    return makeRefusal(v1::REFUSAL_REASON_UNSUPPORTED, fmt::format("slice {}: column encoding {} is unknown",
                                                                   block.slice(), static_cast<int>(block.encoding())));
  }
  if (std::optional<v1::Refusal> refusal = checkColumnLengths(block)) return refusal;
  const ClusterColumns columns = viewColumns(block);
  if (std::optional<v1::Refusal> refusal = checkSize(columns.slice, columns.count)) return refusal;
  if (std::optional<std::string> fault = findFault(columns, rules_.detector)) {
    return makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, std::move(*fault));
  }
  return std::nullopt;
}

std::optional<v1::Refusal> BuiltEvent::checkSize(std::uint32_t slice, std::uint32_t count) const {
  if (count == 0) return std::nullopt;
  if (clustersOfSlice_[slice] + count > kMaxClustersPerSlice) {
    return makeRefusal(v1::REFUSAL_REASON_TOO_LARGE,
                       fmt::format("slice {} has more than {} clusters", slice, kMaxClustersPerSlice));
  }
  if (summary_.clusters() + count > rules_.maxClusters) {
    return makeRefusal(v1::REFUSAL_REASON_TOO_LARGE,
                       fmt::format("slice {} takes the event past {} clusters", slice, rules_.maxClusters));
  }
  return std::nullopt;
}

std::vector<v1::Refusal> BuiltEvent::dropBadBlocks() {
  std::vector<v1::Refusal> refusals;
  v1::ClusterBlock block;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string_view bytes = std::exchange(unchecked_[i], {});
    if (bytes.empty() || !block.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) continue;
    std::optional<std::string> fault = findFault(viewColumns(block), rules_.detector);
    if (!fault) continue;
    v1::Refusal& refusal = refusals.emplace_back(makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, std::move(*fault)));
    refusal.set_source(block.source());
    refusal.set_slice(block.slice());
    listRefusal(refusal);
    summary_.set_clusters(summary_.clusters() - std::exchange(columns_[i].count, 0));
  }
  dropBadPadBlocks(refusals);
  return refusals;
}

}  // namespace tpctrack
