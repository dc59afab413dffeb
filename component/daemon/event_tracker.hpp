// From a built event to its serialised result.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <variant>

#include "component/config/config.hpp"
#include "component/daemon/result.hpp"
#include "component/daemon/result_demand.hpp"
#include "component/protocol/event_builder.hpp"
#include "component/protocol/shared_pool.hpp"
#include "tracker/api/tracker.hpp"

namespace tpctrack {

using ClosedEvent = std::variant<std::unique_ptr<BuiltEvent>, UnreadEvent>;

class EventTracker {
 public:
  /// `index` counts the trackers that work side by side. Results that are to be in shared memory go into `pool`.
  EventTracker(const Config& config, int index, std::shared_ptr<DeviceHealth> health, SharedPool& pool);

  /// Gives the results in the events' order. One that cannot be tracked gets a summary that says why. On a device they
  /// share launches.
  std::vector<Result> track(std::vector<ClosedEvent> closed, ResultDemand demand);

  [[nodiscard]] const Tracker& tracker() const { return tracker_; }

 private:
  void trackAlone(std::unique_ptr<BuiltEvent> event, Result& result);
  EventOutput trackSoundBlocks(BuiltEvent& event, Result& result);
  /// Without an output, `error` says why there is none.
  void finish(std::unique_ptr<BuiltEvent> event, const EventOutput* output, const std::string& error,
              Result& result) const;
  /// The pool, if any output that carries just these parts of the event wants them there.
  [[nodiscard]] SharedPool* poolFor(unsigned parts, std::uint64_t event) const;
  void addCuts(Result& result) const;

  Tracker tracker_;
  Detector detector_;
  int sliceCount_;
  /// For the role "slices".
  std::optional<SliceSpan> slices_;
  /// What a result holds, and what each output carries of that.
  Selection held_;
  std::vector<Selection> outputs_;
  SharedPool& pool_;
  ResultDemand demand_;
  /// Of a time frame's result.
  std::size_t maxBodyBytes_;
  std::uint64_t settingsHash_;
};

}  // namespace tpctrack
