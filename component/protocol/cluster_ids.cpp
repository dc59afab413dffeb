#include "component/protocol/cluster_ids.hpp"

#include <algorithm>
#include <bit>
#include <random>
#include <utility>
#include <vector>

#include "tracker/records/column.hpp"

namespace tpctrack {
namespace {

/// A bitmap with this many bits for each cluster is no larger than a hash table.
constexpr std::uint64_t kMaxBitsPerCluster = 64;

struct IdRange {
  std::uint32_t lowest = UINT32_MAX;
  std::uint32_t highest = 0;
  /// Whether each id is above the one before.
  bool rises = true;
};

struct IdColumn {
  std::uint32_t count = 0;
  /// If it is null, the ids count up from `first`.
  const std::uint32_t* id = nullptr;
  std::uint32_t first = 0;
};

std::uint32_t idAt(const IdColumn& block, std::uint32_t index) {
  return block.id == nullptr ? block.first + index : at(block.id, index);
}

/// Neither loop has an early exit, so both vectorise.
IdRange rangeOf(const IdColumn& block) {
  if (block.id == nullptr) {
    const std::uint32_t last = idAt(block, block.count - 1);
    return last >= block.first ? IdRange{block.first, last, true} : IdRange{0, UINT32_MAX, false};
  }
  unsigned falls = 0;
  for (std::uint32_t i = 1; i < block.count; ++i)
    falls |= static_cast<unsigned>(at(block.id, i) <= at(block.id, i - 1));
  if (falls == 0) return {at(block.id, 0), at(block.id, block.count - 1), true};
  IdRange range{.rises = false};
  for (std::uint32_t i = 0; i < block.count; ++i) {
    range.lowest = std::min(range.lowest, at(block.id, i));
    range.highest = std::max(range.highest, at(block.id, i));
  }
  return range;
}

/// `insert(id)` gives false for an id that it has had.
template <class Insert>
std::optional<std::uint32_t> findRepeated(std::span<const IdColumn> blocks, Insert insert) {
  for (const IdColumn& block : blocks) {
    for (std::uint32_t i = 0; i < block.count; ++i) {
      if (const std::uint32_t id = idAt(block, i); !insert(id)) return id;
    }
  }
  return std::nullopt;
}

std::optional<std::uint32_t> findWithBitmap(std::span<const IdColumn> blocks, IdRange all) {
  std::vector<std::uint64_t> seen((all.highest - all.lowest) / 64 + 1);
  return findRepeated(blocks, [&](std::uint32_t id) {
    // Ids in a sender's memory may have changed since their range was found.
    if (id < all.lowest || id > all.highest) return true;
    std::uint64_t& word = seen[(id - all.lowest) / 64];
    const std::uint64_t before = word;
    word |= std::uint64_t{1} << (id - all.lowest) % 64;
    return word != before;
  });
}

std::optional<std::uint32_t> findWithTable(std::span<const IdColumn> blocks, std::uint64_t clusters) {
  // Drawn at random, so that no input can be made to collide.
  static const std::uint64_t multiplier = std::mt19937_64(std::random_device()())() | 1U;
  const int bits = std::bit_width(2 * clusters);
  std::vector<std::uint32_t> table(std::size_t{1} << bits);
  bool hasZero = false;
  return findRepeated(blocks, [&](std::uint32_t id) {
    if (id == 0) return !std::exchange(hasZero, true);
    const std::uint64_t product = id * multiplier;
    std::size_t slot = (product ^ product >> 32U) * multiplier >> (64 - bits);
    while (table[slot] != 0 && table[slot] != id) slot = (slot + 1) & (table.size() - 1);
    return std::exchange(table[slot], id) == 0;
  });
}

// Senders mostly count their clusters, which the ranges alone show to be sound.
std::optional<std::uint32_t> findInColumns(std::span<const IdColumn> blocks) {
  std::vector<IdRange> ranges;
  ranges.reserve(blocks.size());
  std::uint64_t clusters = 0;
  for (const IdColumn& block : blocks) {
    if (block.count > 0) ranges.push_back(rangeOf(block));
    clusters += block.count;
  }
  std::ranges::sort(ranges, {}, &IdRange::lowest);
  IdRange all;
  for (const IdRange& range : ranges) {
    all.rises = all.rises && range.rises && (&range == ranges.data() || range.lowest > all.highest);
    all.lowest = std::min(all.lowest, range.lowest);
    all.highest = std::max(all.highest, range.highest);
  }
  if (all.rises) return std::nullopt;
  const bool isDense = all.highest - all.lowest < kMaxBitsPerCluster * clusters;
  return isDense ? findWithBitmap(blocks, all) : findWithTable(blocks, clusters);
}

}  // namespace

std::optional<std::uint32_t> findRepeatedId(std::span<const ClusterColumns> blocks,
                                            std::span<const PadBlock> padBlocks) {
  std::vector<IdColumn> columns;
  columns.reserve(blocks.size() + padBlocks.size());
  for (const ClusterColumns& block : blocks) columns.push_back({block.count, block.id});
  for (const PadBlock& block : padBlocks) columns.push_back({block.count, block.id, block.firstId});
  return findInColumns(columns);
}

}  // namespace tpctrack
