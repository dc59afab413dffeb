// Clusters in, tracks out, on a back end that is loaded at run time.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tracker/api/device.hpp"
#include "tracker/detector/detector.hpp"
#include "tracker/records/event.hpp"
#include "tracker/records/settings.hpp"

namespace tpctrack {

struct BackendStatus {
  std::string name;
  bool available = false;
  /// Why it cannot run here; empty if it can.
  std::string reason;
  /// Each starts with its index.
  std::vector<std::string> devices{};
};

/// Every back end, best first. Their modules lie in ../lib/tpctrack, seen from the program or library.
std::vector<BackendStatus> listBackends();

struct TrackerOptions {
  /// "auto" takes the best that works, which is never opencl while a CPU back end does.
  std::string backend = "auto";
  /// Threads that share the work of one event, the caller's included. CPU back ends only.
  int threads = 1;
  /// Pins thread i to the (firstProcessor + i)-th processor that the process may use, counting round; thread 0 is the
  /// one that calls track(), and stays pinned. -1 pins none.
  int firstProcessor = -1;
  DeviceOptions device{};
  /// Whether the CPU takes the events of a device that has failed, and those past its memory budget. If not, they fail.
  bool fallBackToCpu = true;
  /// Null gives the tracker one of its own.
  std::shared_ptr<DeviceHealth> health{};
};

/// Receives one stage's output as records of `recordSize` bytes, which are the same on every back end.
using StageObserver =
    std::function<void(std::string_view stage, std::span<const std::byte> records, std::size_t recordSize)>;

/// Receives an event's index and its output, which is valid only during the call.
using OutputReceiver = std::function<void(std::size_t index, const EventOutput& output)>;

/// The most that a tracker works on at once. An event with more clusters goes alone.
struct BatchLimits {
  std::size_t events;
  int clusters;
};

/// Works on one event or batch at a time. Several may run side by side; on a device each has a stream of its own.
class Tracker {
 public:
  /// Throws std::invalid_argument for a bad detector, setting or back-end name, and std::runtime_error for a back
  /// end that cannot start.
  Tracker(const Detector& detector, const Settings& settings, const TrackerOptions& options = {});
  ~Tracker();
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;

  /// Throws std::invalid_argument for a faulty block or field or too many clusters, and std::runtime_error if the back
  /// end fails. A time frame is tracked window by window. An observer makes the call slow; it changes no result.
  EventOutput track(const EventInput& event, const StageObserver& observer = {});

  /// Puts many events into each launch of a device, or a few small ones into a CPU's lanes, with the results that
  /// track() would give. It leaves out, for track(), every event that is a time frame, is faulty, needs more room,
  /// must go from a device to the CPU, or on a CPU would be alone.
  void trackTogether(std::span<const EventInput> events, const OutputReceiver& receive);
  /// Those of the back end that it started with.
  [[nodiscard]] BatchLimits batchLimits() const;

  /// The one that it started with.
  [[nodiscard]] const std::string& backend() const;
  /// Empty on a CPU back end.
  [[nodiscard]] const std::string& device() const;
  [[nodiscard]] const DeviceHealth& health() const;
  /// The better back ends that "auto" could not use.
  [[nodiscard]] const std::vector<BackendStatus>& passedOver() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack
