#include "component/daemon/serve.hpp"

#include <fmt/format.h>

#include "component/daemon/pipeline.hpp"
#include "component/daemon/relay.hpp"
#include "component/daemon/snapshot.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

class TrackingEngine : public Engine {
 public:
  TrackingEngine(const Config& config, Loop& loop)
      : pipeline_(config, "serve", [&loop] { loop.wake(); }), hangTimeout_(config.daemon.hangTimeoutSeconds) {}

  void announce(const std::string& endpoints) const override {
    const Tracker& tracker = pipeline_.pool().tracker();
    for (const BackendStatus& other : tracker.passedOver()) {
      logInfo(fmt::format("passed over {}: {}", other.name, other.reason));
    }
    if (!tracker.device().empty()) logInfo(fmt::format("{} device {}", tracker.backend(), tracker.device()));
    logInfo(fmt::format("serving: {} backend {}", endpoints, tracker.backend()));
  }

  void reconfigure(const Config& config) override {
    pipeline_.reconfigure(config);
    hangTimeout_ = Seconds(config.daemon.hangTimeoutSeconds);
  }

  Admission accept(const Incoming& incoming, SenderId sender) override {
    if (incoming.identified) return pipeline_.builder().accept(incoming.message, incoming.fault, sender);
    pipeline_.logRefusal("an unknown event", incoming.fault.value());
    return Admission::kRefused;
  }

  std::vector<Result> turn(const Turn& turn) override {
    pipeline_.setDemand(turn.demand);
    std::vector<Result> results;
    while (std::optional<Result> result = pipeline_.take()) {
      if (results.empty()) results.reserve(1 + pipeline_.pool().size());
      results.push_back(std::move(*result));
    }
    const bool wasHung = hung();
    silence_ = busy_ && results.empty() ? silence_ + turn.counted : Seconds();
    busy_ = !idle();
    if (hung() && !wasHung)
      logError(fmt::format("the trackers have given no result for {} s", scaledTimeout(hangTimeout_, bytes()).count()));
    return results;
  }

  bool due(bool /*outputFull*/) override { return pipeline_.waitOutBacklog(); }
  EventBuilder& builder() override { return pipeline_.builder(); }
  [[nodiscard]] const InputCounts& counts() const override { return pipeline_.counts(); }
  [[nodiscard]] std::size_t openBytes() const override { return pipeline_.builder().openBytes(); }
  [[nodiscard]] std::size_t bytes() const override { return pipeline_.pool().bytes(); }
  [[nodiscard]] bool saturated() const override { return pipeline_.pool().saturated(); }
  [[nodiscard]] bool idle() const override { return pipeline_.pool().size() == 0; }
  [[nodiscard]] bool hung() const override { return silence_ > scaledTimeout(hangTimeout_, bytes()); }
  [[nodiscard]] std::string unready() const override {
    return hung() ? "the trackers have hung" : pipeline_.pool().tracker().health().fault();
  }

  [[nodiscard]] std::string scrape() const override {
    const DeviceHealth& device = pipeline_.pool().tracker().health();
    Snapshot metrics;
    metrics.level("device_out_of_service", "1 once a fault has taken the GPU out of service.", !device.inService());
    metrics.total("device_launches_total", "Events and batches given to the GPU.", device.launches.load());
    metrics.total("device_events_total", "Events that the GPU tracked.", device.deviceEvents.load());
    metrics.total("device_cross_checks_total", "Events that were compared with the CPU's.", device.crossChecks.load());
    const auto onCpu = [&](const char* reason, std::uint64_t events) {
      metrics.total("device_relieved_events_total", "Events that the CPU tracked in the GPU's place.", events,
                    {{"reason", reason}});
    };
    onCpu("fault", device.eventsAfterFault);
    onCpu("memory_budget", device.oversizedEvents);
    return metrics.text();
  }

 private:
  Pipeline pipeline_;
  Seconds hangTimeout_;
  /// Whether the last turn left events with the trackers, and for how long they have given nothing back.
  bool busy_ = false;
  Seconds silence_{};
};

}  // namespace

std::unique_ptr<Engine> makeTrackingEngine(const Config& config, Loop& loop) {
  return std::make_unique<TrackingEngine>(config, loop);
}

void serve(const ConfigSource& source) { Relay(source, makeTrackingEngine).run(); }

}  // namespace tpctrack
