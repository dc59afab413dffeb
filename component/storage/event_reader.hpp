// Reads a recording's events for the file tools.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "component/storage/stored_event.hpp"
#include "component/storage/stored_run.hpp"

namespace tpctrack {

class EventReader {
 public:
  /// As splitRecordings() takes it.
  explicit EventReader(const std::string& path);
  /// Several recorders' files, which are read as one.
  explicit EventReader(const std::vector<std::string>& paths);
  ~EventReader();
  EventReader(const EventReader&) = delete;
  EventReader& operator=(const EventReader&) = delete;

  /// Nothing at the end of the file, where it warns if the file was cut off. It skips, with a warning, a record that is
  /// damaged or whose body makes no sense. Parts of an event that follow one another are joined.
  std::optional<StoredEvent> next();

  /// The runs met so far, in order.
  [[nodiscard]] const std::vector<StoredRun>& runs() const;
  /// The index in runs() of the last event's run.
  [[nodiscard]] std::size_t runIndex() const;
  /// Those behind the last event.
  [[nodiscard]] const std::vector<StoredProducer>& producers() const;
  [[nodiscard]] bool cutOff() const;
  [[nodiscard]] bool damaged() const;
  [[nodiscard]] std::uint64_t skippedBytes() const;
  /// Throws std::runtime_error if anything was skipped. A command calls it last, having done its work on the rest.
  void checkUndamaged() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack
