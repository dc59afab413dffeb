// Which of an event's blocks have come, and which are still due.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

/// The blocks that each event of a run is to have.
struct RunLayout {
  std::uint32_t sliceCount = 0;
  /// (slice, source) for every slice that a source sends. If empty, each slice is due once, from any source.
  std::set<std::pair<std::uint32_t, std::uint32_t>> feeds;
};

class BlockTally {
 public:
  explicit BlockTally(std::shared_ptr<const RunLayout> layout) : layout_(std::move(layout)) {}

  /// Says why the block's source, slice or part cannot be in this event, if so.
  [[nodiscard]] std::optional<std::string> findFault(const v1::ClusterBlock& block) const;
  /// Notes a block without fault as come in the event's `message`th message. If it had come before, gives that message.
  std::optional<std::uint32_t> note(const v1::ClusterBlock& block, std::uint32_t message);

  [[nodiscard]] bool complete() const;
  void listMissing(v1::Summary& summary) const;
  [[nodiscard]] std::size_t blocks() const { return blocks_; }

 private:
  struct Feed {
    std::uint32_t parts = 0;
    std::map<std::uint32_t, std::uint32_t> messageOfPart;
  };

  [[nodiscard]] bool hasSlice(std::uint32_t slice) const;

  std::shared_ptr<const RunLayout> layout_;
  /// By (slice, source).
  std::map<std::pair<std::uint32_t, std::uint32_t>, Feed> feeds_;
  std::size_t wholeFeeds_ = 0;
  std::uint32_t slices_ = 0;
  std::size_t blocks_ = 0;
};

}  // namespace tpctrack
