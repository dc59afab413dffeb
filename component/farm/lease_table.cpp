#include "component/farm/lease_table.hpp"

#include <algorithm>

namespace tpctrack {

void LeaseTable::setHeld(std::vector<EventRange> held) {
  std::ranges::sort(held);
  held_.clear();
  for (const EventRange& range : held) {
    if (held_.empty() || range.first > held_.back().second) held_.push_back(range);
    held_.back().second = std::max(held_.back().second, range.second);
  }
  before_.resize(1);
  for (const auto& [first, last] : held_) before_.push_back(before_.back() + (last - first) + 1);
}

std::uint64_t LeaseTable::rank(std::uint64_t number) const {
  const auto range = std::ranges::lower_bound(held_, number, {}, &EventRange::second);
  if (range == held_.end()) return count();
  return before_[range - held_.begin()] + number - std::min(number, range->first);
}

std::uint64_t LeaseTable::select(std::uint64_t rank) const {
  const std::size_t index = std::ranges::upper_bound(before_, rank) - before_.begin() - 1;
  return held_[index].first + (rank - before_[index]);
}

std::uint64_t LeaseTable::count(EventRange range) const {
  return (range.second == UINT64_MAX ? count() : rank(range.second + 1)) - rank(range.first);
}

std::optional<std::uint64_t> LeaseTable::nextUnleased(std::uint64_t from) const {
  for (std::uint64_t next = rank(from); next < count();) {
    const std::uint64_t number = select(next);
    const auto later = leases.upper_bound(number);
    if (later == leases.begin() || std::prev(later)->second.last < number) return number;
    next += count({number, std::prev(later)->second.last});
  }
  return std::nullopt;
}

Lease& LeaseTable::add(std::uint64_t first, std::uint64_t events) {
  const auto later = leases.upper_bound(first);
  events = std::min(events, count({first, later == leases.end() ? UINT64_MAX : later->first - 1}));
  return leases[first] = {.last = select(rank(first) + events - 1), .events = events};
}

LeaseTable::Leases::iterator LeaseTable::splitOffLowest(Leases::iterator lease) {
  const std::uint64_t lowest = select(rank(lease->first));
  Lease rest = leases.extract(lease).mapped();
  const Lease single{.last = lowest, .events = 1, .losses = rest.losses};
  if (--rest.events > 0) leases[lowest + 1] = rest;
  return leases.emplace(lowest, single).first;
}

}  // namespace tpctrack
