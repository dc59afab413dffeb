#include "gpu/api/tracker.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <optional>
#include <stdexcept>

#include "gpu/api/backend_module.hpp"
#include "gpu/api/job_builder.hpp"

namespace tpctrack {
namespace {

constexpr std::array<const char*, kernels::kStages> kStageNames{"load",    "index",    "neighbours", "seeds", "follow",
                                                                "select",  "segments", "link",       "stubs", "slices",
                                                                "collect", "fit",      "finalise"};

constexpr std::array<std::pair<int, std::string_view>, 5> kLimitNames{
    {{kernels::kLimitSeeds, "seeds"},
     {kernels::kLimitStubs, "stubs"},
     {kernels::kLimitGridCell, "grid_cell"},
     {kernels::kLimitSearchWindow, "search_window"},
     {kernels::kLimitLinkCandidates, "link_candidates"}}};

constexpr int kMaxThreads = 1024;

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

void checkOptions(const TrackerOptions& options) {
  if (options.threads < 1 || options.threads > kMaxThreads) {
    throw std::invalid_argument("threads is " + std::to_string(options.threads) + ", outside 1 to " +
                                std::to_string(kMaxThreads));
  }
  if (options.backend == "auto" || std::ranges::count(kBackendNames, options.backend) > 0) return;
  std::string names = "auto";
  for (const std::string_view name : kBackendNames) names.append(", ").append(name);
  throw std::invalid_argument("there is no back end '" + options.backend + "'; choose from " + names);
}

}  // namespace

std::vector<BackendStatus> listBackends() {
  std::vector<BackendStatus> backends;
  for (const std::string_view name : kBackendNames) {
    try {
      loadBackend(name);
      backends.push_back({std::string(name), true, ""});
    } catch (const std::runtime_error& error) {
      backends.push_back({std::string(name), false, error.what()});
    }
  }
  return backends;
}

struct Tracker::State {
  State(const Detector& detector, const Settings& settings)
      : jobs(detector, settings), maxRetries(settings.limits.maxRetries) {}

  JobBuilder jobs;
  std::uint32_t maxRetries;
  std::optional<BackendInstance> instance;
  std::string backend;
  std::vector<BackendStatus> passedOver;
  std::array<StageTime, kernels::kStages> stages{};
  std::array<std::string_view, kLimitNames.size()> exceeded;
};

Tracker::Tracker(const Detector& detector, const Settings& settings, const TrackerOptions& options)
    : state_(std::make_unique<State>(detector, settings)) {
  checkOptions(options);
  const TpctrackSetup setup{&state_->jobs.geometry(), options.threads, options.firstProcessor};
  std::string reasons;
  for (const std::string_view name : kBackendNames) {
    if (options.backend != "auto" && options.backend != name) continue;
    try {
      state_->instance.emplace(loadBackend(name), setup);
      state_->backend = name;
      return;
    } catch (const std::runtime_error& error) {
      state_->passedOver.push_back({std::string(name), false, error.what()});
      reasons.append(reasons.empty() ? "" : "; ")
          .append("back end ")
          .append(name)
          .append(" cannot run: ")
          .append(error.what());
    }
  }
  throw std::runtime_error(reasons);
}

Tracker::~Tracker() = default;

EventOutput Tracker::track(const EventInput& event, const StageObserver& observer) {
  const auto start = std::chrono::steady_clock::now();
  State& state = *state_;
  TpctrackJob job = state.jobs.build(event);
  const ObserverCall call{observer, nullptr};
  if (observer) {
    job.observe = ObserverCall::show;
    job.observer = &call;
  }

  std::uint32_t retries = 0;
  double sharedSeconds = 0;
  TpctrackResult result{};
  for (int stage = 0; stage < kernels::kStages; ++stage) state.stages.at(stage) = {kStageNames.at(stage), 0};
  for (;; ++retries, state.jobs.doubleRoom()) {
    result = state.instance->run(job);
    sharedSeconds += result.sharedSeconds;
    if (call.failure) std::rethrow_exception(call.failure);
    if ((result.counts->exceeded & kernels::kBadCluster) != 0) state.jobs.throwFault();
    for (int stage = 0; stage < kernels::kStages; ++stage) state.stages.at(stage).seconds += result.stageSeconds[stage];
    if ((result.counts->exceeded & kernels::kLimitsThatRoomLifts) == 0 || retries == state.maxRetries) break;
  }

  const kernels::Counts& counts = *result.counts;
  for (int stage = 0; stage < kernels::kStages; ++stage) {
    const kernels::LaneUse& use = counts.laneUse[stage];
    state.stages.at(stage).laneFill = static_cast<double>(use.busy) / std::max(use.all, 1);
  }
  std::size_t exceeded = 0;
  for (const auto& [limit, name] : kLimitNames) {
    if ((counts.exceeded & limit) != 0) state.exceeded.at(exceeded++) = name;
  }
  EventOutput output = outputOf(result);
  output.retries = retries;
  output.exceededLimits = {state.exceeded.data(), exceeded};

  output.stages = state.stages;
  output.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  output.serialSeconds = output.seconds - sharedSeconds;
  return output;
}

const std::string& Tracker::backend() const { return state_->backend; }
const std::vector<BackendStatus>& Tracker::passedOver() const { return state_->passedOver; }

}  // namespace tpctrack
