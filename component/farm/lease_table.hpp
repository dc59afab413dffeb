// Which worker has which events of one run. A lease lasts for as long as any source holds an event in its range.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace tpctrack {

/// Event numbers, inclusive.
using EventRange = std::pair<std::uint64_t, std::uint64_t>;

struct Lease {
  std::uint64_t last = 0;
  /// Of the events that sources hold.
  std::uint64_t events = 0;
  std::uint64_t number = 0;
  /// 0 once it has been taken back.
  std::uint64_t tenure = 0;
  /// Workers that were lost while they had it.
  std::uint32_t losses = 0;
  bool setsAside = false;
};

class LeaseTable {
 public:
  /// By the first number of each.
  using Leases = std::map<std::uint64_t, Lease>;

  /// `held` are the ranges of all sources, in any order. Leases keep their counts, until the caller recounts them.
  void setHeld(std::vector<EventRange> held);
  /// Of those that sources hold.
  [[nodiscard]] std::uint64_t count(EventRange range) const;
  [[nodiscard]] std::uint64_t count() const { return before_.back(); }
  /// The lowest held number, from `from` on, that no lease has.
  [[nodiscard]] std::optional<std::uint64_t> nextUnleased(std::uint64_t from) const;
  /// A lease of up to `events` events from one that nextUnleased() gave.
  Lease& add(std::uint64_t first, std::uint64_t events);
  /// Makes the lowest held event of a lease one of its own, which it gives.
  Leases::iterator splitOffLowest(Leases::iterator lease);

  Leases leases;

 private:
  /// How many held numbers are lower.
  [[nodiscard]] std::uint64_t rank(std::uint64_t number) const;
  /// The held number of that rank.
  [[nodiscard]] std::uint64_t select(std::uint64_t rank) const;

  /// Rising and apart.
  std::vector<EventRange> held_;
  /// How many numbers come before each range, and lastly in all.
  std::vector<std::uint64_t> before_{0};
};

}  // namespace tpctrack
