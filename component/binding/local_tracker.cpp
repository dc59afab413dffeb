#include "component/binding/local_tracker.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "component/protocol/encoded_map.hpp"
#include "component/protocol/summary_text.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

Config loadFiles(const LocalOptions& options) {
  try {
    return loadConfig(options.config, options.detector);
  } catch (const std::runtime_error& fault) {
    // A map's table reports its faults in this way.
    throw ConfigError(fault.what());
  }
}

Config configFor(const LocalOptions& options) {
  Config config = loadFiles(options);
  DaemonConfig& daemon = config.daemon;
  daemon.backend = options.backend.value_or(daemon.backend);
  daemon.threads = options.threads.value_or(daemon.threads);
  daemon.device.index = options.device.value_or(daemon.device.index);
  if (options.residuals) config.settings.output.residuals = 1;
  if (daemon.threads < 1 || daemon.threads > kMaxThreads) {
    throw ConfigError(fmt::format("threads is {}, outside 1 to {}", daemon.threads, kMaxThreads));
  }
  daemon.eventsInFlight = 1;
  daemon.moreOutputs.clear();
  // The caller's thread would stay pinned, with all that it starts later.
  daemon.pinThreads = false;
  checkForTracking(config);
  return config;
}

std::shared_ptr<DeviceHealth> loggedHealth() {
  return std::make_shared<DeviceHealth>(
      [](const std::string& fault) { logError(fault + "; the CPU takes its events"); });
}

std::shared_ptr<const RunLayout> layoutFor(const InputRules& rules) {
  const int slices = rules.detector.sliceCount();
  return std::make_shared<const RunLayout>(
      RunLayout{static_cast<std::uint32_t>(slices), rules.slices.value_or(SliceSpan::all(slices)), {}});
}

}  // namespace

LocalTracker::LocalTracker(const LocalOptions& options)
    : config_(configFor(options)),
      tracker_(config_, 0, loggedHealth(), pool_),
      rules_(log_.builderOptions(config_, "python", backend()).rules),
      layout_(layoutFor(rules_)),
      encoder_(layout_->sliceCount) {}

LocalResult LocalTracker::track(Message message) {
  const std::lock_guard lock(mutex_);
  return trackLocked(std::move(message));
}

LocalResult LocalTracker::track(const v1::Envelope& envelope, const StridedClusters& clusters, float bz) {
  const std::lock_guard lock(mutex_);
  return trackLocked({envelope, encoder_.encode(clusters, bz)});
}

void LocalTracker::changeDistortions(std::uint64_t hash, const Bytes& body) {
  const std::lock_guard lock(mutex_);
  distortions_ = decodeMap(hash, body);
}

LocalResult LocalTracker::trackLocked(Message message) {
  if (distortions_.map && message.envelope.conditions().distortions() == distortions_.map->hash) {
    message.distortions = distortions_;
  }
  std::vector<ClosedEvent> events;
  events.emplace_back(UnreadEvent{std::move(message), layout_, &rules_});
  Result result = std::move(tracker_.track(std::move(events), {}).front());

  const v1::Summary& summary = result.summary.value();
  if (result.backendFailed) throw std::runtime_error(summary.error());
  if (!summary.refusals().empty()) throw std::invalid_argument(summary.refusals(0).text());
  if ((summary.flags() & v1::EVENT_FLAG_NOT_TRACKED) != 0) throw std::invalid_argument(summary.error());
  return {std::move(result.message), summary.flags() != 0 ? describeFlags(summary) : ""};
}

}  // namespace tpctrack
