#include "component/daemon/metrics.hpp"

#include <fmt/core.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <cctype>

namespace tpctrack {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Registry;

constexpr std::array kFlags{v1::EVENT_FLAG_INCOMPLETE, v1::EVENT_FLAG_REFUSED_INPUT, v1::EVENT_FLAG_EXCEEDED_LIMITS,
                            v1::EVENT_FLAG_NOT_TRACKED};

/// Seconds, from a small event's stage to a time-out.
Histogram::BucketBoundaries timeBuckets() {
  return {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10};
}

/// "EVENT_FLAG_NOT_TRACKED" gives "not_tracked".
std::string labelOf(const std::string& enumName, std::string_view prefix) {
  std::string label = enumName.substr(prefix.size());
  std::transform(label.begin(), label.end(), label.begin(), [](unsigned char c) { return std::tolower(c); });
  return label;
}

// Registering a name again gives the same family.
Family<Counter>& counters(Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildCounter().Name("tpctrack_" + name).Help(help).Register(registry);
}
Family<Gauge>& gauges(Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildGauge().Name("tpctrack_" + name).Help(help).Register(registry);
}
Family<Histogram>& histograms(Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildHistogram().Name("tpctrack_" + name).Help(help).Register(registry);
}

template <class Number>
void set(Counter& counter, Number total) {
  counter.Increment(static_cast<double>(total) - counter.Value());
}
template <class Number>
void set(Gauge& gauge, Number value) {
  gauge.Set(static_cast<double>(value));
}

void setTotals(Registry& registry, const DaemonStatus& status) {
  const auto total = [&](const char* name, const char* help, auto value) {
    set(counters(registry, name, help).Add({}), value);
  };
  total("received_bytes_total", "Bytes of the bodies that came in.", status.receivedBytes);
  total("acknowledged_events_total", "Events that the consumer has acknowledged.", status.acknowledgedEvents);
  total("duplicates_total", "Messages with blocks that were repeated or late.", status.input.duplicates);
  total("resends_total", "Times that the unacknowledged results had to be sent again.", status.resends);
  total("back_pressure_seconds_total", "Time for which busy trackers or full queues held the input back.",
        status.backPressureSeconds);
  auto& refusals = counters(registry, "refusals_total", "Blocks and messages that were refused.");
  for (int reason = v1::REFUSAL_REASON_UNSPECIFIED + 1; reason <= v1::RefusalReason_MAX; ++reason) {
    const std::string label = labelOf(v1::RefusalReason_Name(reason), "REFUSAL_REASON_");
    set(refusals.Add({{"reason", label}}), status.input.refusals.at(reason));
  }
}

void setLevels(Registry& registry, const DaemonStatus& status) {
  const auto level = [&](const char* name, const char* help, auto value) {
    set(gauges(registry, name, help).Add({}), value);
  };
  level("open_events", "Events that still lack blocks.", status.openEvents);
  level("pending_events", "Events taken and not yet acknowledged, open ones included.", status.pendingEvents);
  level("senders", "Connected senders that have a session.", status.senders);
  level("consumer_connected", "1 while a consumer is connected.", status.consumerConnected);
  auto& queues = gauges(registry, "queued_bytes", "Bytes held, by queue.");
  set(queues.Add({{"queue", "building"}}), status.buildingBytes);
  set(queues.Add({{"queue", "tracking"}}), status.trackingBytes);
  set(queues.Add({{"queue", "output"}}), status.outputBytes);
  auto& states = gauges(registry, "state", "1 for the state that the daemon is in.");
  set(states.Add({{"state", "serving"}}), status.state == DaemonState::kServing);
  set(states.Add({{"state", "draining"}}), status.state == DaemonState::kDraining);
}

}  // namespace

// Looking a metric up takes a lock and a hash, so those that every event touches are kept at hand.
struct Metrics::State {
  Registry registry;
  Counter& events = counters(registry, "events_total", "Events that have a result.").Add({});
  Counter& clusters = counters(registry, "clusters_total", "Clusters that went into the tracker.").Add({});
  Counter& segments = counters(registry, "segments_total", "Segments in the slice outputs.").Add({});
  Counter& tracks = counters(registry, "tracks_total", "Merged tracks.").Add({});
  Counter& failedFits = counters(registry, "failed_fits_total", "Tracks left out because their fit failed.").Add({});
  Counter& resultBytes = counters(registry, "result_bytes_total", "Bytes of the events' results.").Add({});
  Counter& trackingCpu =
      counters(registry, "tracking_cpu_seconds_total", "CPU time inside the trackers, on the first thread of each.")
          .Add({});
  Family<Counter>& flagged = counters(registry, "flagged_events_total", "Events whose summary has a flag.");
  Histogram& latency =
      histograms(registry, "event_latency_seconds", "From an event's first message until its result is ready to send.")
          .Add({}, timeBuckets());
  Histogram& tracking =
      histograms(registry, "tracking_seconds", "The tracker's wall time for an event.").Add({}, timeBuckets());
  Family<Histogram>& stageFamily =
      histograms(registry, "stage_seconds", "A stage's time for an event, summed over threads.");
  std::vector<Histogram*> stages;

  Counter& flaggedAs(v1::EventFlag flag) {
    return flagged.Add({{"flag", labelOf(v1::EventFlag_Name(flag), "EVENT_FLAG_")}});
  }
};

Metrics::Metrics(const std::string& backend, std::uint64_t settingsHash) : state_(std::make_unique<State>()) {
  gauges(state_->registry, "build_info", "Always 1. The labels say what is running.")
      .Add({{"build", buildName()}, {"backend", backend}, {"settings_hash", fmt::format("{:016x}", settingsHash)}})
      .Set(1);
  for (const v1::EventFlag flag : kFlags) state_->flaggedAs(flag);
}

Metrics::~Metrics() = default;

void Metrics::count(const Result& result) {
  const v1::Summary& summary = result.summary.value();
  state_->events.Increment();
  state_->clusters.Increment(summary.clusters());
  state_->segments.Increment(summary.segments());
  state_->tracks.Increment(summary.tracks());
  state_->failedFits.Increment(summary.failed_fits());
  state_->resultBytes.Increment(static_cast<double>(result.message.body.size()));
  state_->trackingCpu.Increment(result.cpuSeconds);
  state_->latency.Observe(std::chrono::duration<double>(std::chrono::steady_clock::now() - result.opened).count());
  for (const v1::EventFlag flag : kFlags) {
    if ((summary.flags() & flag) != 0) state_->flaggedAs(flag).Increment();
  }
  if ((summary.flags() & v1::EVENT_FLAG_NOT_TRACKED) == 0) state_->tracking.Observe(summary.seconds());
  std::size_t index = 0;
  for (const v1::StageTime& stage : summary.stages()) {
    if (index == state_->stages.size()) {
      state_->stages.push_back(&state_->stageFamily.Add({{"stage", stage.name()}}, timeBuckets()));
    }
    state_->stages[index++]->Observe(stage.seconds());
  }
}

std::string Metrics::scrape(const DaemonStatus& status) {
  setTotals(state_->registry, status);
  setLevels(state_->registry, status);
  return prometheus::TextSerializer().Serialize(state_->registry.Collect());
}

}  // namespace tpctrack
