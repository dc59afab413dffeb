#include "component/events/block_tally.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tpctrack {
namespace {

std::uint32_t partsOf(const v1::ClusterBlock& block) { return std::max(block.parts(), 1U); }

}  // namespace

std::optional<std::string> BlockTally::findFault(const v1::ClusterBlock& block) const {
  const std::pair key(block.slice(), block.source());
  if (block.slice() >= layout_->sliceCount) {
    return fmt::format("slice {} is outside 0 to {}", block.slice(), layout_->sliceCount - 1);
  }
  if (!layout_->feeds.empty() && !layout_->feeds.contains(key)) {
    return fmt::format("the start of the run does not name slice {} for source {}", block.slice(), block.source());
  }
  if (block.part() >= partsOf(block)) {
    return fmt::format("slice {}: part {} is outside 0 to {}", block.slice(), block.part(), partsOf(block) - 1);
  }
  if (const auto feed = feeds_.find(key); feed != feeds_.end() && feed->second.parts != partsOf(block)) {
    return fmt::format("slice {}: one block says that it has {} parts, and another {}", block.slice(),
                       feed->second.parts, partsOf(block));
  }
  return std::nullopt;
}

std::optional<std::uint32_t> BlockTally::note(const v1::ClusterBlock& block, std::uint32_t message) {
  if (!hasSlice(block.slice())) ++slices_;
  Feed& feed = feeds_[{block.slice(), block.source()}];
  feed.parts = partsOf(block);
  const auto [entry, isNew] = feed.messageOfPart.emplace(block.part(), message);
  if (!isNew) return entry->second;
  ++blocks_;
  if (feed.messageOfPart.size() == feed.parts) ++wholeFeeds_;
  return std::nullopt;
}

bool BlockTally::complete() const {
  if (!layout_->feeds.empty()) return wholeFeeds_ == layout_->feeds.size();
  return slices_ == layout_->sliceCount && wholeFeeds_ == feeds_.size();
}

void BlockTally::listMissing(v1::Summary& summary) const {
  const auto add = [&](std::uint32_t slice) {
    v1::MissingBlocks* missing = summary.add_missing();
    missing->set_slice(slice);
    return missing;
  };
  for (const auto& key : layout_->feeds) {
    if (!feeds_.contains(key)) add(key.first)->set_source(key.second);
  }
  for (std::uint32_t slice = 0; layout_->feeds.empty() && slice < layout_->sliceCount; ++slice) {
    if (!hasSlice(slice)) add(slice);
  }
  for (const auto& [key, feed] : feeds_) {
    if (feed.messageOfPart.size() == feed.parts) continue;
    v1::MissingBlocks* missing = add(key.first);
    missing->set_source(key.second);
    missing->set_parts_received(static_cast<std::uint32_t>(feed.messageOfPart.size()));
    missing->set_parts(feed.parts);
  }
}

bool BlockTally::hasSlice(std::uint32_t slice) const {
  const auto feed = feeds_.lower_bound({slice, 0});
  return feed != feeds_.end() && feed->first.first == slice;
}

}  // namespace tpctrack
