// From a built event to its serialised result.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "component/config/config.hpp"
#include "component/daemon/result.hpp"
#include "component/protocol/built_event.hpp"
#include "tracker/api/tracker.hpp"

namespace tpctrack {

class EventTracker {
 public:
  /// `index` counts the trackers that work side by side.
  EventTracker(const Config& config, int index, std::shared_ptr<DeviceHealth> health);

  /// An event that cannot be tracked gets a summary that says why.
  Result track(std::unique_ptr<BuiltEvent> event);
  /// The same for each event, in their order. On a device they share launches.
  std::vector<Result> track(std::vector<std::unique_ptr<BuiltEvent>> events);

  [[nodiscard]] const Tracker& tracker() const { return tracker_; }

 private:
  EventOutput trackSoundBlocks(BuiltEvent& event, Result& result);
  /// Without an output, `error` says why there is none.
  void finish(std::unique_ptr<BuiltEvent> event, const EventOutput* output, const std::string& error,
              Result& result) const;

  Tracker tracker_;
  Detector detector_;
  int sliceCount_;
  /// For the role "slices".
  std::optional<SliceSpan> slices_;
  unsigned parts_;
  /// Of a time frame's result.
  std::size_t maxBodyBytes_;
  std::uint64_t settingsHash_;
};

}  // namespace tpctrack
