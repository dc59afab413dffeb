// Takes events through one back end, and redoes those that need more capacity.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "tracker/api/backend_module.hpp"
#include "tracker/api/job_builder.hpp"
#include "tracker/api/tracker.hpp"

namespace tpctrack {

/// Throws std::invalid_argument that names a bad value.
TpctrackDeviceSetup deviceSetupOf(const DeviceOptions& options);

/// Outputs are valid until its next call. A failure of the back end is thrown as std::runtime_error.
class BackendRunner {
 public:
  /// `name` is one of kBackendNames.
  BackendRunner(std::string_view name, const Detector& detector, const Settings& settings,
                const TrackerOptions& options);

  /// Nothing if the event does not fit the memory budget. Throws std::invalid_argument for a faulty one.
  std::optional<EventOutput> track(const EventInput& event, const StageObserver& observer = {},
                                   const FrameWindow* window = nullptr);
  /// What the latest window that it tracked leaves to the next.
  [[nodiscard]] std::span<const kernels::CarriedCluster> carried() const { return carried_; }
  /// One launch, of as many leading events as it can hold: perhaps none. An event that is faulty, or needs more
  /// capacity, has no output.
  std::span<const std::optional<EventOutput>> launch(std::span<const EventInput> events);

  [[nodiscard]] BatchLimits batchLimits() const { return batchLimits_; }
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] const std::string& device() const { return instance_.device(); }

 private:
  /// What an output points to, beside the module's memory.
  struct Report {
    std::array<StageTime, kernels::kStages> stages;
    std::vector<std::string_view> exceeded;
  };

  EventOutput describe(const TpctrackResult& result, std::size_t position);
  [[nodiscard]] bool needsCapacity(const TpctrackResult& result, std::uint32_t retries) const;

  std::string_view name_;
  std::uint32_t maxRetries_;
  BatchLimits batchLimits_;
  JobBuilder builder_;
  BackendInstance instance_;
  std::vector<TpctrackJob> jobs_;
  std::vector<TpctrackResult> results_;
  std::span<const kernels::CarriedCluster> carried_;
  std::deque<Report> reports_;
  std::vector<std::optional<EventOutput>> outputs_;
};

}  // namespace tpctrack
