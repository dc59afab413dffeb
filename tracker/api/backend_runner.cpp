#include "tracker/api/backend_runner.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <numeric>
#include <stdexcept>

namespace tpctrack {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kStageNames{"load",  "index",  "neighbours", "seeds", "follow",   "select", "segments", "link",
                                 "stubs", "slices", "collect",    "fit",   "finalise", "beam",   "time"};
static_assert(kStageNames.size() == kernels::kStages, "each Stage has its name, in the same order");

constexpr std::array<std::pair<int, std::string_view>, 5> kLimitNames{
    {{kernels::kLimitSeeds, "seeds"},
     {kernels::kLimitStubs, "stubs"},
     {kernels::kLimitGridCell, "grid_cell"},
     {kernels::kLimitSearchWindow, "search_window"},
     {kernels::kLimitLinkCandidates, "link_candidates"}}};

/// Holds back what an observer throws until the module has returned.
struct ObserverCall {
  const StageObserver& observer;
  mutable std::exception_ptr failure;

  static void show(const void* self, const char* stage, const void* records, std::size_t count, std::size_t size) {
    const auto& call = *static_cast<const ObserverCall*>(self);
    try {
      if (!call.failure) call.observer(stage, {static_cast<const std::byte*>(records), count * size}, size);
    } catch (...) {
      call.failure = std::current_exception();
    }
  }
};

double secondsSince(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }
bool hasBadCluster(const TpctrackResult& result) { return (result.summary->exceeded & kernels::kBadCluster) != 0; }

BatchLimits batchLimitsOf(std::string_view backend, const TrackerOptions& options) {
  const BatchLimits given{static_cast<std::size_t>(options.device.batchEvents), options.device.batchClusters};
  if (!backend.starts_with("cpu-")) return given;
  return {std::min<std::size_t>(given.events, options.threads > 1 ? 1 : kernels::kMaxCpuBatchEvents),
          std::min(given.clusters, kernels::kMaxCpuBatchClusters)};
}

}  // namespace

TpctrackDeviceSetup deviceSetupOf(const DeviceOptions& options) {
  const auto require = [](bool holds, const std::string& rule) {
    if (!holds) throw std::invalid_argument(rule);
  };
  const auto* fault = std::ranges::find(kInjectableFaults, options.injectFault);
  require(fault != kInjectableFaults.end(),
          "the fault to inject is '" + options.injectFault + "', not none, error, out_of_memory, hang or wrong_result");
  require(options.index >= -1, "the device's index is below -1");
  require(options.memoryBytes >= 0, "the device's memory budget is negative");
  require(options.sharers >= 1, "the device's memory budget has no sharers");
  require(options.timeLimitSeconds > 0 && options.timeLimitSeconds <= 86400,
          "the device's time limit is not above 0 and within a day");
  require(options.batchEvents >= 1 && options.batchEvents <= kMaxBatchEvents,
          "a batch's events are outside 1 to " + std::to_string(kMaxBatchEvents));
  require(options.batchClusters >= 1 && options.batchClusters <= static_cast<int>(kMaxClustersPerEvent),
          "a batch's clusters are outside 1 to " + std::to_string(kMaxClustersPerEvent));
  return {options.index,         static_cast<std::size_t>(options.memoryBytes),
          options.sharers,       options.timeLimitSeconds,
          options.debug ? 1 : 0, static_cast<TpctrackFault>(fault - kInjectableFaults.begin()),
          options.injectAtLaunch};
}

BackendRunner::BackendRunner(std::string_view name, const Detector& detector, const Settings& settings,
                             const TrackerOptions& options)
    : name_(name),
      maxRetries_(settings.limits.maxRetries),
      batchLimits_(batchLimitsOf(name, options)),
      builder_(detector, settings),
      instance_(loadBackend(name).functions,
                {&builder_.geometry(), options.threads, options.firstProcessor, deviceSetupOf(options.device)}) {}

std::optional<EventOutput> BackendRunner::track(const EventInput& event, const StageObserver& observer,
                                                const FrameWindow* window) {
  const Clock::time_point start = Clock::now();
  TpctrackJob job = builder_.build(event, 0, window);
  const ObserverCall call{observer, nullptr};
  if (observer) job.observer = {ObserverCall::show, &call};

  std::uint32_t retries = 0;
  TpctrackResult result{};
  for (;; ++retries, builder_.doubleCapacity()) {
    const TpctrackResult before = result;
    if (instance_.run({&job, 1}, &result) == 0) return std::nullopt;
    if (call.failure) std::rethrow_exception(call.failure);
    if (hasBadCluster(result)) builder_.throwFault();
    result.sharedSeconds += before.sharedSeconds;
    for (int stage = 0; stage < kernels::kStages; ++stage) result.stageSeconds[stage] += before.stageSeconds[stage];
    if (!needsCapacity(result, retries)) break;
  }

  EventOutput output = describe(result, 0);
  carried_ = {result.carried, static_cast<std::size_t>(result.summary->carried)};
  output.retries = retries;
  output.seconds = secondsSince(start);
  if (device().empty()) output.serialSeconds = output.seconds - result.sharedSeconds;
  return output;
}

std::span<const std::optional<EventOutput>> BackendRunner::launch(std::span<const EventInput> events) {
  const Clock::time_point start = Clock::now();
  jobs_.clear();
  int clusters = 0;
  for (const EventInput& event : events.first(std::min(events.size(), batchLimits_.events))) {
    try {
      const TpctrackJob job = builder_.build(event, jobs_.size());
      clusters += clustersOf(job);
      if (!jobs_.empty() && clusters > batchLimits_.clusters) break;
      jobs_.push_back(job);
    } catch (const std::invalid_argument&) {
      break;
    }
  }
  outputs_.clear();
  // A CPU gains nothing from a batch of one, and would lose its work if that needed more capacity.
  if (jobs_.size() < (device().empty() ? 2U : 1U)) return outputs_;
  results_.resize(jobs_.size());
  jobs_.resize(instance_.run(jobs_, results_.data()));

  const auto addWeight = [](double sum, const TpctrackJob& job) { return sum + clustersOf(job) + 1; };
  const double secondsPerWeight = secondsSince(start) / std::accumulate(jobs_.begin(), jobs_.end(), 0.0, addWeight);
  for (std::size_t position = 0; position < jobs_.size(); ++position) {
    std::optional<EventOutput>& output = outputs_.emplace_back();
    if (hasBadCluster(results_[position]) || needsCapacity(results_[position], 0)) continue;
    output = describe(results_[position], position);
    output->seconds = secondsPerWeight * addWeight(0, jobs_[position]);
    if (device().empty()) output->serialSeconds = output->seconds - results_[position].sharedSeconds;
  }
  return outputs_;
}

bool BackendRunner::needsCapacity(const TpctrackResult& result, std::uint32_t retries) const {
  return (result.summary->exceeded & kernels::kLimitsOfCapacity) != 0 && retries < maxRetries_;
}

EventOutput BackendRunner::describe(const TpctrackResult& result, std::size_t position) {
  reports_.resize(std::max(reports_.size(), position + 1));
  Report& report = reports_[position];
  const kernels::Summary& summary = *result.summary;
  for (int stage = 0; stage < kernels::kStages; ++stage) {
    const kernels::LaneUse& use = summary.laneUse[stage];
    report.stages.at(stage) = {kStageNames.at(stage), result.stageSeconds[stage],
                               static_cast<double>(use.busy) / std::max(use.all, 1)};
  }
  report.exceeded.clear();
  for (const auto& [limit, name] : kLimitNames) {
    if ((summary.exceeded & limit) != 0) report.exceeded.push_back(name);
  }
  EventOutput output = outputOf(result);
  output.exceededLimits = report.exceeded;
  output.stages = report.stages;
  output.backend = name_;
  return output;
}

}  // namespace tpctrack
