// From a built event to its serialised result.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "component/config/config.hpp"
#include "component/events/built_event.hpp"
#include "gpu/api/tracker.hpp"

namespace tpctrack {

/// A message that leaves the pipeline.
struct Result {
  Message message;
  /// Of an event, as in the message.
  std::optional<v1::Summary> summary;
  /// When the event's first message came.
  std::chrono::steady_clock::time_point opened;
};

class EventTracker {
 public:
  explicit EventTracker(const Config& config);

  /// An event that cannot be tracked gets a summary that says why. Throws only if the back end fails.
  Result track(std::unique_ptr<BuiltEvent> event);

  [[nodiscard]] const Tracker& tracker() const { return tracker_; }

 private:
  Tracker tracker_;
  int sliceCount_;
  bool keepClusters_;
  std::uint64_t settingsHash_;
};

}  // namespace tpctrack
