#include "tracker/api/tracker.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <stdexcept>

#include "tracker/api/backend_runner.hpp"
#include "tracker/api/frame_output.hpp"
#include "tracker/api/self_check.hpp"

namespace tpctrack {
namespace {

constexpr int kMaxThreads = 1024;

void checkOptions(const TrackerOptions& options) {
  if (options.threads < 1 || options.threads > kMaxThreads) {
    throw std::invalid_argument("threads is " + std::to_string(options.threads) + ", outside 1 to " +
                                std::to_string(kMaxThreads));
  }
  deviceSetupOf(options.device);
  if (options.backend == "auto" || std::ranges::count(kBackendNames, options.backend) > 0) return;
  std::string names = "auto";
  for (const std::string_view name : kBackendNames) names.append(", ").append(name);
  throw std::invalid_argument("there is no back end '" + options.backend + "'; choose from " + names);
}

std::string_view bestCpuBackend() {
  for (const std::string_view name : kBackendNames) {
    try {
      if (name.starts_with("cpu-") && loadBackend(name).devices.empty()) return name;
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  throw std::runtime_error("no CPU back end can run, to check or relieve the device");
}

}  // namespace

std::vector<BackendStatus> listBackends() {
  std::vector<BackendStatus> backends;
  for (const std::string_view name : kBackendNames) {
    try {
      backends.push_back({std::string(name), true, "", loadBackend(name).devices});
    } catch (const std::runtime_error& error) {
      backends.push_back({std::string(name), false, error.what()});
    }
  }
  return backends;
}

struct Tracker::State {
  Detector detector;
  Settings settings;
  TrackerOptions options;
  std::string backend{};
  std::string device{};
  BatchLimits batchLimits{};
  std::vector<BackendStatus> passedOver{};
  std::optional<BackendRunner> onDevice{};
  /// Beside a device, it starts when it is first needed.
  std::optional<BackendRunner> onCpu{};
  /// What the latest window leaves to the next, in the memory of whichever tracked it.
  std::span<const kernels::CarriedCluster> carried{};
  FrameOutput frameOutput{};
  std::optional<TaskSharer> sharer{};

  void start(std::string_view name) {
    const bool isCpu = name.starts_with("cpu-");
    BackendRunner& runner = (isCpu ? onCpu : onDevice).emplace(name, detector, settings, options);
    if (!isCpu && options.device.selfCheck) selfCheck();
    backend = name;
    device = runner.device();
    batchLimits = runner.batchLimits();
  }

  void selfCheck() {
    const CheckEvent event(detector);
    // Not the one that stands by, which would pin this thread.
    BackendRunner cpu(bestCpuBackend(), detector, settings, {});
    const std::optional<EventOutput> output = onDevice->track(event.input());
    if (!output) throw std::runtime_error("the memory budget is too small even for the self-check");
    if (const char* part = differingPart(*output, cpu.track(event.input()).value())) {
      throw std::runtime_error(std::string("in the self-check, its ") + part + " differ from the CPU's");
    }
  }

  EventOutput trackOnCpu(const EventInput& event, const StageObserver& observer, const FrameWindow* window) {
    if (!onCpu) onCpu.emplace(bestCpuBackend(), detector, settings, options);
    const EventOutput output = onCpu->track(event, observer, window).value();
    carried = onCpu->carried();
    return output;
  }

  /// Gives a failed device's memory back, so no output of it may be in use.
  bool hasDevice() {
    if (onDevice && !options.health->inService()) onDevice.reset();
    return onDevice.has_value();
  }

  void noteFault(const std::string& cause) const {
    if (!options.fallBackToCpu) throw std::runtime_error(cause);
    options.health->takeOutOfService(backend + " device " + device + " is out of service: " + cause);
  }

  /// Gives what `call` does, or nothing after a fault.
  template <class Call>
  auto tryDevice(Call call) -> decltype(call()) {
    try {
      ++options.health->launches;
      return call();
    } catch (const BackendFailure& failure) {
      noteFault(failure.what());
      return {};
    }
  }

  /// Counts an output of the device, and cross-checks it if it is its turn. A fault on any stream ends all trust.
  bool trusts(const EventInput& event, const EventOutput& output, const FrameWindow* window = nullptr) {
    DeviceHealth& health = *options.health;
    if (!health.inService()) return false;
    const int every = options.device.crossCheckEvery;
    if (const std::uint64_t number = health.deviceEvents++; every <= 0 || number % every != 0) return true;
    ++health.crossChecks;
    const char* part = differingPart(output, trackOnCpu(event, {}, window));
    if (window != nullptr && part == nullptr && !carryTheSame(onDevice->carried(), onCpu->carried())) {
      part = "clusters for the next window";
    }
    if (part != nullptr) noteFault(std::string("in a cross-check, its ") + part + " differ from the CPU's");
    return health.inService();
  }

  /// A triggered event, or one window of a time frame.
  EventOutput track(const EventInput& event, const StageObserver& observer, const FrameWindow* window) {
    if (device.empty()) return trackOnCpu(event, observer, window);
    if (hasDevice()) {
      const std::optional<EventOutput> output = tryDevice([&] { return onDevice->track(event, observer, window); });
      if (output && trusts(event, *output, window)) {
        carried = onDevice->carried();
        return *output;
      }
      if (!options.fallBackToCpu) {
        throw std::runtime_error(output ? options.health->fault()
                                        : "the event does not fit the device's memory budget");
      }
    }
    const bool oversized = hasDevice();
    const EventOutput output = trackOnCpu(event, observer, window);
    ++(oversized ? options.health->oversizedEvents : options.health->eventsAfterFault);
    return output;
  }

  void trackTogetherOnCpu(std::span<const EventInput> events, const OutputReceiver& receive) {
    for (std::size_t first = 0; first < events.size();) {
      std::span<const std::optional<EventOutput>> outputs;
      try {
        outputs = onCpu->launch(events.subspan(first));
      } catch (const BackendFailure&) {
        // track() says what is wrong, for the event that it is wrong with.
        return;
      }
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i]) receive(first + i, *outputs[i]);
      }
      first += std::max<std::size_t>(outputs.size(), 1);
    }
  }

  EventOutput trackFrame(const EventInput& frame, const StageObserver& observer) {
    const auto start = std::chrono::steady_clock::now();
    FrameWindows windows(frame, detector, settings.frame, *sharer);
    frameOutput.start(windows.clusters());
    for (bool isFirst = true;; isFirst = false) {
      const bool isLast = windows.window().drift.hasNext == 0;
      frameOutput.add(track(windows.input(), observer, &windows.window()), isFirst && isLast, *sharer);
      if (isLast) break;
      windows.advance(carried, frameOutput.collisions());
    }
    if (windows.hasBurst()) frameOutput.noteLimit("burst");

    EventOutput output = frameOutput.finish();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (device.empty()) output.serialSeconds += seconds - output.seconds;
    output.seconds = seconds;
    return output;
  }
};

Tracker::Tracker(const Detector& detector, const Settings& settings, const TrackerOptions& options)
    : state_(new State{detector, settings, options}) {
  checkOptions(options);
  // Not at the first frame: once the main thread is pinned, a team sees only that one processor.
  state_->sharer.emplace(options.threads, options.firstProcessor);
  if (!options.health) state_->options.health = std::make_shared<DeviceHealth>();
  std::string reasons;
  for (const std::string_view name : kBackendNames) {
    if (options.backend != "auto" && options.backend != name) continue;
    try {
      state_->start(name);
      return;
    } catch (const std::runtime_error& error) {
      state_->onDevice.reset();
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
  return event.readout.isContinuous ? state_->trackFrame(event, observer) : state_->track(event, observer, nullptr);
}

void Tracker::trackTogether(std::span<const EventInput> events, const OutputReceiver& receive) {
  State& state = *state_;
  if (state.device.empty()) return state.trackTogetherOnCpu(events, receive);
  for (std::size_t first = 0; first < events.size() && state.hasDevice();) {
    const auto outputs = state.tryDevice([&] { return state.onDevice->launch(events.subspan(first)); });
    // A difference in one event puts its whole launch in doubt, so none leaves before the last check.
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] && !state.trusts(events[first + i], *outputs[i])) return;
    }
    for (std::size_t i = 0; i < outputs.size() && health().inService(); ++i) {
      if (outputs[i]) receive(first + i, *outputs[i]);
    }
    first += std::max<std::size_t>(outputs.size(), 1);
  }
}

BatchLimits Tracker::batchLimits() const { return state_->batchLimits; }
const std::string& Tracker::backend() const { return state_->backend; }
const std::string& Tracker::device() const { return state_->device; }
const DeviceHealth& Tracker::health() const { return *state_->options.health; }
const std::vector<BackendStatus>& Tracker::passedOver() const { return state_->passedOver; }

}  // namespace tpctrack
