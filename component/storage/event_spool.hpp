// Sorts a table's rows by event. Past a few megabytes they wait in a temporary file, so a table may exceed memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <map>
#include <span>
#include <type_traits>
#include <vector>

namespace tpctrack {

/// Has no name, so it goes with the process. It is made, in TMPDIR, when first written. Throws std::system_error.
class SpoolFile {
 public:
  /// Gives the offset.
  std::int64_t append(std::span<const std::byte> bytes);
  void read(std::int64_t offset, std::span<std::byte> bytes);

 private:
  void check() const;

  std::fstream file_;
  std::int64_t size_ = 0;
};

template <class Row>
class EventSpool {
  static_assert(std::is_trivially_copyable_v<Row>);

 public:
  explicit EventSpool(std::size_t maxHeldBytes = 16U << 20U) : maxHeldRows_(maxHeldBytes / sizeof(Row)) {}

  void add(std::uint64_t number, const Row& row) {
    Event& event = events_[number];
    if (event.held.empty()) holding_.push_back(&event);
    event.held.push_back(row);
    ++event.count;
    if (++heldRows_ > maxHeldRows_) spill();
  }

  [[nodiscard]] std::size_t count(std::uint64_t number) const {
    const auto event = events_.find(number);
    return event == events_.end() ? 0 : event->second.count;
  }

  /// Rising.
  [[nodiscard]] std::vector<std::uint64_t> numbers() const {
    std::vector<std::uint64_t> result;
    for (const auto& entry : events_) result.push_back(entry.first);
    return result;
  }

  /// In the order in which they were added.
  std::vector<Row> rows(std::uint64_t number) {
    std::vector<Row> result;
    result.reserve(count(number));
    forEach(number, [&](const Row& row) { result.push_back(row); });
    return result;
  }

  /// As rows(), without holding them all.
  template <class Visitor>
  void forEach(std::uint64_t number, const Visitor& visit) {
    const auto event = events_.find(number);
    if (event == events_.end()) return;
    std::vector<Row> some;
    for (const Piece& piece : event->second.spilled) {
      some.resize(piece.rows);
      file_.read(piece.offset, std::as_writable_bytes(std::span(some)));
      for (const Row& row : some) visit(row);
    }
    for (const Row& row : event->second.held) visit(row);
  }

 private:
  struct Piece {
    std::int64_t offset;
    std::size_t rows;
  };
  struct Event {
    std::size_t count = 0;
    std::vector<Piece> spilled;
    std::vector<Row> held;
  };

  void spill() {
    for (Event* event : holding_) {
      event->spilled.push_back({file_.append(std::as_bytes(std::span(event->held))), event->held.size()});
      event->held = std::vector<Row>();
    }
    holding_.clear();
    heldRows_ = 0;
  }

  std::size_t maxHeldRows_;
  std::size_t heldRows_ = 0;
  std::map<std::uint64_t, Event> events_;
  std::vector<Event*> holding_;
  SpoolFile file_;
};

}  // namespace tpctrack
