#include "component/storage/condition_ranges.hpp"

#include <algorithm>

namespace tpctrack {
namespace {

bool haveSameConditions(const ConditionRange& one, const ConditionRange& other) {
  return one.driftVelocity == other.driftVelocity && one.mapHash == other.mapHash && one.lacksMap == other.lacksMap;
}

void extend(ConditionRange& range, const ConditionRange& next) {
  range.lastEvent = next.lastEvent;
  range.events += next.events;
}

}  // namespace

void ConditionRanges::add(const StoredEvent& event) {
  const StoredConditions& named = event.conditions;
  ConditionRange single{event.number, event.number, 1, named.driftVelocity, named.mapHash, named.mapHash && !named.map};
  if (event.readout.driftVelocity != 0) single.driftVelocity = event.readout.driftVelocity;
  const auto after = stretches_.upper_bound(event.number);
  if (after != stretches_.begin()) {
    ConditionRange& before = std::prev(after)->second;
    // An event may have a record for each source, or for each range of slices.
    if (event.number <= before.lastEvent) return;
    if (event.number == before.lastEvent + 1 && haveSameConditions(before, single)) return extend(before, single);
  }
  stretches_.emplace_hint(after, event.number, single);
}

std::vector<ConditionRange> ConditionRanges::list() const {
  std::vector<ConditionRange> ranges;
  for (const auto& [first, stretch] : stretches_) {
    const bool goesOn = !ranges.empty() && haveSameConditions(ranges.back(), stretch);
    goesOn ? extend(ranges.back(), stretch) : ranges.push_back(stretch);
  }
  if (ranges.size() == 1 && haveSameConditions(ranges.front(), {})) ranges.clear();
  return ranges;
}

}  // namespace tpctrack
