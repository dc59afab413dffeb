#include "component/protocol/block_tally.hpp"

#include <fmt/format.h>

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
  if (!layout_->feeds.empty() && !std::ranges::binary_search(layout_->feeds, key)) {
    return fmt::format("the start of the run does not name slice {} for source {}", block.slice(), block.source());
  }
  if (block.part() >= partsOf(block)) {
    return fmt::format("slice {}: part {} is outside 0 to {}", block.slice(), block.part(), partsOf(block) - 1);
  }
  if (const Feed* feed = findFeed(block.slice(), block.source()); feed != nullptr && feed->parts != partsOf(block)) {
    return fmt::format("slice {}: one block says that it has {} parts, and another {}", block.slice(), feed->parts,
                       partsOf(block));
  }
  return std::nullopt;
}

std::optional<std::uint32_t> BlockTally::add(const v1::ClusterBlock& block, std::uint32_t message) {
  Feed& first = firstFeeds_[block.slice()];
  if (first.received == 0) ++slices_;
  const bool isFirst = first.received == 0 || first.source == block.source();
  Feed& feed = isFirst ? first : laterFeeds_[{block.slice(), block.source()}];
  if (feed.received == 0) {
    feed = {block.source(), partsOf(block), 0, block.part(), message};
  } else if (block.part() == feed.firstPart) {
    return feed.firstMessage;
  } else {
    const auto [entry, isNew] = laterParts_.try_emplace({block.slice(), block.source(), block.part()}, message);
    if (!isNew) return entry->second;
  }
  ++blocks_;
  if (++feed.received == feed.parts) ++wholeFeeds_;
  return std::nullopt;
}

bool BlockTally::complete() const {
  if (!layout_->feeds.empty()) return wholeFeeds_ == layout_->feeds.size();
  return slices_ == layout_->slices.size() && wholeFeeds_ == slices_ + laterFeeds_.size();
}

std::optional<std::string> BlockTally::findSharedSlice() const {
  if (namesSources() || laterFeeds_.empty()) return std::nullopt;
  const auto [slice, source] = laterFeeds_.begin()->first;
  return fmt::format("slice {} comes from sources {} and {}, in a run that names no sources", slice,
                     firstFeeds_[slice].source, source);
}

void BlockTally::listMissing(v1::Summary& summary) const {
  const auto add = [&](std::uint32_t slice) {
    v1::MissingBlocks* missing = summary.add_missing();
    missing->set_slice(slice);
    return missing;
  };
  for (const auto& key : layout_->feeds) {
    if (findFeed(key.first, key.second) == nullptr) add(key.first)->set_source(key.second);
  }
  auto feeds = laterFeeds_;
  for (std::uint32_t slice = layout_->slices.first; slice <= layout_->slices.last; ++slice) {
    const Feed& first = firstFeeds_[slice];
    if (first.received > 0) feeds[{slice, first.source}] = first;
    if (first.received == 0 && layout_->feeds.empty()) add(slice);
  }
  for (const auto& [key, feed] : feeds) {
    if (feed.received == feed.parts) continue;
    v1::MissingBlocks* missing = add(key.first);
    missing->set_source(key.second);
    missing->set_parts_received(feed.received);
    missing->set_parts(feed.parts);
  }
}

const BlockTally::Feed* BlockTally::findFeed(std::uint32_t slice, std::uint32_t source) const {
  if (const Feed& first = firstFeeds_[slice]; first.received > 0 && first.source == source) return &first;
  const auto later = laterFeeds_.find({slice, source});
  return later == laterFeeds_.end() ? nullptr : &later->second;
}

}  // namespace tpctrack
