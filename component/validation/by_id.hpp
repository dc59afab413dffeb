// Finds clusters' records by the ids that tracks and truth give.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace tpctrack {

/// A record has a member `id`.
template <class Record>
class ById {
 public:
  explicit ById(std::vector<Record> records) : records_(std::move(records)) {
    if (!sortWithoutGaps()) std::ranges::sort(records_, {}, &Record::id);
  }

  /// Null if there is none.
  Record* find(std::uint32_t id) {
    if (records_.empty()) return nullptr;
    const std::size_t withoutGaps = id - records_.front().id;
    if (withoutGaps < records_.size() && records_[withoutGaps].id == id) return &records_[withoutGaps];
    const auto found = std::ranges::lower_bound(records_, id, {}, &Record::id);
    return found != records_.end() && found->id == id ? &*found : nullptr;
  }

  /// By rising id.
  [[nodiscard]] std::span<const Record> all() const { return records_; }
  /// If so, a track's list does not say which clusters it means.
  [[nodiscard]] bool idsRepeat() const {
    return std::ranges::adjacent_find(records_, {}, &Record::id) != records_.end();
  }

 private:
  /// Ids that count up, as they mostly do, are their own places, and take linear time. False if they do not.
  bool sortWithoutGaps() {
    if (records_.empty()) return true;
    const std::uint32_t first = std::ranges::min(records_, {}, &Record::id).id;
    for (std::size_t i = 0; i < records_.size(); ++i) {
      for (std::size_t place = 0; (place = records_[i].id - first) != i; std::swap(records_[i], records_[place])) {
        if (place >= records_.size() || records_[place].id == records_[i].id) return false;
      }
    }
    return true;
  }

  std::vector<Record> records_;
};

}  // namespace tpctrack
