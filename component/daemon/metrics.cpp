#include "component/daemon/metrics.hpp"

#include <fmt/format.h>
#include <prometheus/histogram.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>
#include <utility>

#include "component/daemon/gathered_metrics.hpp"
#include "component/daemon/snapshot.hpp"
#include "component/daemon/state.hpp"

namespace tpctrack {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using prometheus::Registry;

constexpr std::array kFlags{v1::EVENT_FLAG_INCOMPLETE,         v1::EVENT_FLAG_REFUSED_INPUT,
                            v1::EVENT_FLAG_EXCEEDED_LIMITS,    v1::EVENT_FLAG_NOT_TRACKED,
                            v1::EVENT_FLAG_MISPLACED_CLUSTERS, v1::EVENT_FLAG_SUSPECT_INPUT};

Family<Counter>& counters(Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildCounter().Name("tpctrack_" + name).Help(help).Register(registry);
}
Family<Histogram>& histograms(Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildHistogram().Name("tpctrack_" + name).Help(help).Register(registry);
}

void addTotals(Snapshot& metrics, const RelayCounts& counts) {
  metrics.total("received_bytes_total", "Bytes of the bodies that came in.", counts.receivedBytes);
  metrics.total("acknowledged_events_total", "Events that every consumer has acknowledged.", counts.acknowledgedEvents);
  metrics.total("duplicates_total", "Messages with blocks that were repeated or late.", counts.input.duplicates);
  metrics.total("resends_total", "Times that the unacknowledged results had to be sent again.", counts.resends);
  metrics.total("back_pressure_seconds_total", "Time for which trackers, queues or an output held input back.",
                counts.backPressureSeconds);
  metrics.total("refused_connections_total", "Connections that failed their handshake.", counts.refusedConnections);
  for (const auto& [outcome, count] : {std::pair("applied", counts.reloads), {"refused", counts.refusedReloads}}) {
    metrics.total("reloads_total", "Requests to reload the configuration.", count, {{"outcome", outcome}});
  }
  for (int reason = v1::REFUSAL_REASON_UNSPECIFIED + 1; reason <= v1::RefusalReason_MAX; ++reason) {
    metrics.total("refusals_total", "Blocks and messages that were refused.", counts.input.refusals.at(reason),
                  {{"reason", wordOf(v1::RefusalReason_Name(reason), "REFUSAL_REASON_")}});
  }
}

void addLevels(Snapshot& metrics, const v1::Status& status, const RelayCounts& counts, const DaemonConfig& config) {
  metrics.level("open_runs", "Runs that have started and not ended.", status.open_runs_size());
  metrics.level("open_events", "Events that still lack blocks.", status.open_events());
  metrics.level("pending_events", "Events taken and not yet acknowledged, open ones included.",
                status.pending_events());
  metrics.level("senders", "Connected senders that have a session.", status.senders());
  metrics.level("consumer_connected", "1 while every output that is not published has a consumer.",
                counts.consumersConnected);
  for (const auto& [queue, bytes] : {std::pair("building", counts.buildingBytes),
                                     {"tracking", counts.trackingBytes},
                                     {"output", counts.outputBytes}}) {
    metrics.level("queued_bytes", "Bytes held, by queue.", bytes, {{"queue", queue}});
  }
  metrics.level("queue_limit_bytes", "What the queues tracking and output may hold together.", config.maxQueuedBytes);
  for (const v1::State state : {v1::STATE_SERVING, v1::STATE_PAUSED, v1::STATE_DRAINING}) {
    metrics.level("state", "1 for the state that the daemon is in.", status.state() == state,
                  {{"state", wordOf(state)}});
  }
  metrics.level("ready", "1 while /readyz gives 200.", status.not_ready().empty());
  const v1::Producer& program = status.producer();
  metrics.level("build_info", "Always 1. The labels say what is running.", 1,
                {{"build", program.build()},
                 {"backend", program.backend()},
                 {"role", config.role},
                 {"settings_hash", fmt::format("{:016x}", program.settings_hash())}});
}

void addOutput(Snapshot& metrics, const v1::OutputStatus& output) {
  prometheus::Labels labels{{"output", output.endpoint()}};
  if (output.topic().empty()) {
    metrics.level("output_connected", "1 while the output has a consumer.", output.connected(), labels);
    metrics.level("output_silent", "1 while the output's consumer is connected and says nothing.", output.silent(),
                  labels);
    metrics.level("output_queued_bytes", "Bytes that the output's consumer has not acknowledged.",
                  output.queued_bytes(), labels);
    return;
  }
  labels["topic"] = output.topic();
  metrics.total("published_messages_total", "Messages given to a topic's subscribers.", output.published_messages(),
                labels);
  metrics.total("unpublished_messages_total", "Messages left out because too many bytes waited for subscribers.",
                output.unpublished_messages(), labels);
}

void addHoldups(Snapshot& metrics, const v1::Status& status) {
  const auto add = [&](const std::string& kind, const std::string& name, double seconds) {
    metrics.level("holdup_seconds", "For how long events have been waiting for an output, a source or a worker.",
                  seconds, {{"kind", kind}, {"name", name}});
  };
  for (const v1::OutputStatus& output : status.outputs()) {
    if (output.topic().empty()) add("output", output.endpoint(), 0);
  }
  for (const v1::Holdup& holdup : status.holdups()) add(holdup.kind(), holdup.name(), holdup.seconds());
}

/// Under the names that Prometheus's client libraries give them.
std::string scrapeProcess(std::chrono::duration<double> started) {
  std::uint64_t pages = 0;
  std::uint64_t residentPages = 0;
  std::ifstream("/proc/self/statm") >> pages >> residentPages;
  std::error_code unreadable;
  const auto descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd", unreadable), {});
  Snapshot metrics("process_");
  metrics.total("cpu_seconds_total", "User and system CPU time.", static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  metrics.level("resident_memory_bytes", "Resident memory.", residentPages * sysconf(_SC_PAGESIZE));
  metrics.level("open_fds", "Open file descriptors.", descriptors);
  metrics.level("start_time_seconds", "When the process started, since 1970 UTC.", started.count());
  return metrics.text();
}

}  // namespace

// Looking a metric up takes a lock and a hash, so those that every event touches are kept at hand.
struct Metrics::State {
  std::chrono::duration<double> started = std::chrono::system_clock::now().time_since_epoch();
  Registry registry;
  GatheredCounter events{counters(registry, "events_total", "Events that have a result.")};
  GatheredCounter frames{counters(registry, "frames_total", "Events that were tracked as time frames.")};
  GatheredCounter windows{counters(registry, "frame_windows_total", "Windows in which time frames were tracked.")};
  GatheredCounter collisions{counters(registry, "collisions_total", "Collisions that were found.")};
  GatheredCounter clusters{counters(registry, "clusters_total", "Clusters that went into the tracker.")};
  GatheredCounter segments{counters(registry, "segments_total", "Segments in the slice outputs.")};
  GatheredCounter tracks{counters(registry, "tracks_total", "Merged tracks.")};
  GatheredCounter failedFits{counters(registry, "failed_fits_total", "Tracks left out because their fit failed.")};
  GatheredCounter resultBytes{counters(registry, "result_bytes_total", "Bytes of the events' results.")};
  GatheredCounter trackingCpu{
      counters(registry, "tracking_cpu_seconds_total", "CPU time inside the trackers, on the first thread of each.")};
  Family<Counter>& flagged = counters(registry, "flagged_events_total", "Events whose summary has a flag.");
  GatheredTimes latency{histograms(registry, "event_latency_seconds",
                                   "From an event's first message until its result is ready to send.")};
  GatheredTimes tracking{histograms(registry, "tracking_seconds", "The tracker's wall time for an event.")};
  Family<Histogram>& stageFamily =
      histograms(registry, "stage_seconds", "A stage's time for an event, summed over threads.");
  std::vector<std::pair<std::string, GatheredTimes>> stages;

  /// Workers on other back ends, or a reload, may bring other stages.
  GatheredTimes& stageAt(std::size_t index, std::string_view name) {
    const auto named = [&] {
      return std::pair(std::string(name), GatheredTimes(stageFamily, {{"stage", std::string(name)}}));
    };
    if (index == stages.size()) stages.push_back(named());
    if (stages.at(index).first != name) std::exchange(stages[index], named()).second.flush();
    return stages[index].second;
  }

  void flush() {
    for (GatheredCounter* counter : {&events, &frames, &windows, &collisions, &clusters, &segments, &tracks,
                                     &failedFits, &resultBytes, &trackingCpu}) {
      counter->flush();
    }
    latency.flush();
    tracking.flush();
    for (auto& stage : stages) stage.second.flush();
  }

  Counter& flaggedAs(v1::EventFlag flag) {
    return flagged.Add({{"flag", wordOf(v1::EventFlag_Name(flag), "EVENT_FLAG_")}});
  }
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  for (const v1::EventFlag flag : kFlags) state_->flaggedAs(flag);
}

Metrics::~Metrics() = default;

void Metrics::count(const Result& result) {
  const v1::Summary& summary = result.summary.value();
  state_->events.add(1);
  if (summary.windows() > 0) state_->frames.add(1);
  state_->windows.add(summary.windows());
  state_->collisions.add(summary.collisions());
  state_->clusters.add(summary.clusters());
  state_->segments.add(summary.segments());
  state_->tracks.add(summary.tracks());
  state_->failedFits.add(summary.failed_fits());
  state_->resultBytes.add(static_cast<double>(result.message.bodyBytes()));
  state_->trackingCpu.add(result.cpuSeconds);
  state_->latency.add(std::chrono::duration<double>(std::chrono::steady_clock::now() - result.opened).count());
  for (const v1::EventFlag flag : kFlags) {
    if ((summary.flags() & flag) != 0) state_->flaggedAs(flag).Increment();
  }
  if ((summary.flags() & v1::EVENT_FLAG_NOT_TRACKED) == 0) state_->tracking.add(summary.seconds());
  for (std::size_t index = 0; const v1::StageTime& stage : summary.stages()) {
    state_->stageAt(index++, stage.name()).add(stage.seconds());
  }
  for (std::size_t index = 0; const StageTime& stage : result.stages)
    state_->stageAt(index++, stage.name).add(stage.seconds);
}

std::string Metrics::scrape(const v1::Status& status, const RelayCounts& counts, const DaemonConfig& config) {
  state_->flush();
  Snapshot now;
  addTotals(now, counts);
  addLevels(now, status, counts, config);
  for (const v1::OutputStatus& output : status.outputs()) addOutput(now, output);
  addHoldups(now, status);
  return prometheus::TextSerializer().Serialize(state_->registry.Collect()) + now.text() +
         scrapeProcess(state_->started);
}

}  // namespace tpctrack
