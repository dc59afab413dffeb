// Clusters in, tracks out, on a back end that is loaded at run time.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpu/api/detector.hpp"
#include "gpu/api/event.hpp"
#include "gpu/api/settings.hpp"

namespace tpctrack {

struct BackendStatus {
  std::string name;
  bool available = false;
  /// Why it cannot run here; empty if it can.
  std::string reason;
};

/// Every back end, best first. Their modules lie in ../lib/tpctrack, seen from the running program.
std::vector<BackendStatus> listBackends();

struct TrackerOptions {
  /// "auto" takes the best that works.
  std::string backend = "auto";
  /// Threads that share the work of one event, the caller's included. CPU back ends only.
  int threads = 1;
  /// Pins thread i to the (firstProcessor + i)-th processor that the process may use, counting round; thread 0 is the
  /// one that calls track(), and stays pinned. -1 pins none.
  int firstProcessor = -1;
};

/// Receives one stage's output as records of `recordSize` bytes, which are the same on every back end.
using StageObserver =
    std::function<void(std::string_view stage, std::span<const std::byte> records, std::size_t recordSize)>;

/// Works on one event at a time. Trackers share nothing, so several may run side by side.
class Tracker {
 public:
  /// Throws std::invalid_argument for a bad detector, setting or back-end name, and std::runtime_error for a back
  /// end that cannot start.
  Tracker(const Detector& detector, const Settings& settings, const TrackerOptions& options = {});
  ~Tracker();
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;

  /// Throws std::invalid_argument for a faulty block or field or too many clusters, and std::runtime_error if the back
  /// end fails. An observer makes the call slow; it changes no result.
  EventOutput track(const EventInput& event, const StageObserver& observer = {});

  [[nodiscard]] const std::string& backend() const;
  /// The better back ends that "auto" could not use.
  [[nodiscard]] const std::vector<BackendStatus>& passedOver() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack
