// Which of a run's events had which conditions, from the events in any order.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "component/storage/stored_event.hpp"

namespace tpctrack {

struct ConditionRange {
  std::uint64_t firstEvent = 0;
  std::uint64_t lastEvent = 0;
  std::uint64_t events = 0;
  /// The one in force, whether the conditions or the readout gave it.
  std::optional<float> driftVelocity;
  std::optional<std::uint64_t> mapHash;
  bool lacksMap = false;
};

class ConditionRanges {
 public:
  void add(const StoredEvent& event);
  /// By rising event number. Empty if no event has a drift velocity or names a map.
  [[nodiscard]] std::vector<ConditionRange> list() const;

 private:
  /// Of consecutive numbers, by the first.
  std::map<std::uint64_t, ConditionRange> stretches_;
};

}  // namespace tpctrack
