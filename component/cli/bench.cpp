#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bitset>
#include <chrono>
#include <ctime>
#include <deque>
#include <future>
#include <stdexcept>

#include "component/cli/pipeline_arguments.hpp"
#include "component/cli/stored_detector_option.hpp"
#include "component/daemon/tracker_options.hpp"
#include "component/storage/event_reader.hpp"
#include "component/text/json.hpp"

namespace tpctrack {
namespace {

/// One pass over all the events. Times are means for an event.
struct Pass {
  double milliseconds = 0;
  double cpuMilliseconds = 0;
  /// Sums over events, of the trackers' wall time and of the part of it that threads could not share.
  double trackerSeconds = 0;
  double serialSeconds = 0;
  std::vector<StageTime> stages;
  std::uint64_t tracks = 0;
  std::uint64_t retries = 0;
  std::uint64_t eventsPastLimits = 0;

  /// Until finish(), laneFill is a sum weighted by time.
  void addStages(std::span<const StageTime> more, bool weighted) {
    stages.resize(std::max(stages.size(), more.size()));
    for (std::size_t i = 0; i < more.size(); ++i) {
      stages[i] = {more[i].name, stages[i].seconds + more[i].seconds,
                   stages[i].laneFill + more[i].laneFill * (weighted ? 1 : more[i].seconds)};
    }
  }

  void add(const EventOutput& output) {
    addStages(output.stages, false);
    trackerSeconds += output.seconds;
    serialSeconds += output.serialSeconds;
    tracks += output.tracks.size();
    retries += output.retries;
    eventsPastLimits += output.exceededLimits.empty() ? 0 : 1;
  }

  void add(const Pass& other) {
    addStages(other.stages, true);
    trackerSeconds += other.trackerSeconds;
    serialSeconds += other.serialSeconds;
    tracks += other.tracks;
    retries += other.retries;
    eventsPastLimits += other.eventsPastLimits;
  }

  /// Once each event has been added `copies` times.
  void finish(std::size_t events, std::size_t copies) {
    const auto count = static_cast<double>(events * copies);
    milliseconds /= count;
    cpuMilliseconds /= count;
    for (StageTime& stage : stages) {
      if (stage.seconds > 0) stage.laneFill /= stage.seconds;
      stage.seconds /= count;
    }
    for (std::uint64_t* total : {&tracks, &retries, &eventsPastLimits}) *total /= copies;
  }
};

/// Calls `work(tracker, pass)` for all trackers at once, each on a thread of its own as in the daemon.
template <class Work>
Pass sideBySide(std::deque<Tracker>& trackers, Work work) {
  std::vector<std::future<Pass>> shares;
  for (Tracker& tracker : trackers) {
    shares.push_back(std::async(std::launch::async, [&] {
      Pass share;
      work(tracker, share);
      return share;
    }));
  }
  Pass pass;
  for (std::future<Pass>& share : shares) pass.add(share.get());
  return pass;
}

void trackBatch(Tracker& tracker, std::span<const EventInput> batch, Pass& pass) {
  std::bitset<kMaxBatchEvents> done;
  tracker.trackTogether(batch, [&](std::size_t index, const EventOutput& output) {
    done.set(index);
    pass.add(output);
  });
  for (std::size_t index = 0; index < batch.size(); ++index) {
    if (!done.test(index)) pass.add(tracker.track(batch[index]));
  }
}

/// Each event is tracked as many times as there are trackers, so that even a single event keeps them all busy.
Pass timePass(std::deque<Tracker>& trackers, std::span<const EventInput> events, std::size_t batchEvents) {
  const std::size_t batches = (events.size() + batchEvents - 1) / batchEvents;
  std::atomic<std::size_t> next = 0;
  const std::clock_t cpuStart = std::clock();
  const auto start = std::chrono::steady_clock::now();
  Pass pass = sideBySide(trackers, [&](Tracker& tracker, Pass& share) {
    for (std::size_t i = next++; i < batches * trackers.size(); i = next++) {
      const std::span<const EventInput> rest = events.subspan(i % batches * batchEvents);
      trackBatch(tracker, rest.first(std::min(rest.size(), batchEvents)), share);
    }
  });
  pass.milliseconds = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  pass.cpuMilliseconds = 1e3 * static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC;
  pass.finish(events.size(), trackers.size());
  return pass;
}

struct Result {
  std::string backend;
  std::string device;
  std::uint64_t threads = 0;
  std::uint64_t eventsInFlight = 0;
  std::uint64_t events = 0;
  std::uint64_t clusters = 0;
  /// Fastest first.
  std::vector<Pass> passes;

  [[nodiscard]] const Pass& median() const { return passes[passes.size() / 2]; }
  [[nodiscard]] double meanCpuMilliseconds() const {
    double sum = 0;
    for (const Pass& pass : passes) sum += pass.cpuMilliseconds;
    return sum / static_cast<double>(passes.size());
  }
  [[nodiscard]] double nsPerCluster(double msPerEvent) const {
    return 1e6 * msPerEvent * static_cast<double>(events) / static_cast<double>(clusters);
  }
};

void printText(const Result& result) {
  const Pass& pass = result.median();
  if (!result.device.empty()) fmt::print("device {}\n", result.device);
  fmt::print("{}, threads: {}, events in flight: {}; ", result.backend, result.threads, result.eventsInFlight);
  fmt::print("{} events, {} clusters, {} tracks, {} retries, {} events past limits\n", result.events, result.clusters,
             pass.tracks, pass.retries, pass.eventsPastLimits);
  fmt::print("{:20}{:>12}{:>12}{:>12}\n", "stage", "ms/event", "ns/cluster", "lanes full");
  const auto printRow = [&](const char* name, double ms, double laneFill) {
    fmt::print("{:20}{:12.3f}{:12.1f}{}\n", name, ms, result.nsPerCluster(ms),
               laneFill > 0 ? fmt::format("{:11.0f}%", 100 * laneFill) : "");
  };
  for (const StageTime& stage : pass.stages) printRow(stage.name, 1e3 * stage.seconds, stage.laneFill);
  printRow("wall time", pass.milliseconds, 0);
  if (result.device.empty()) fmt::print("serial share: {:.1f}%\n", 100 * pass.serialSeconds / pass.trackerSeconds);
  fmt::print("the median of {} runs, which took {:.3f} to {:.3f} ms an event\n", result.passes.size(),
             result.passes.front().milliseconds, result.passes.back().milliseconds);
}

void printJson(const Result& result) {
  const Pass& pass = result.median();
  Json json;
  json.set("/backend", result.backend);
  json.set("/device", result.device);
  json.set("/threads", result.threads);
  json.set("/events_in_flight", result.eventsInFlight);
  json.set("/runs", result.passes.size());
  json.set("/events", result.events);
  json.set("/clusters", result.clusters);
  json.set("/tracks", pass.tracks);
  json.set("/retries", pass.retries);
  json.set("/events_past_limits", pass.eventsPastLimits);
  json.set("/ms_per_event", pass.milliseconds);
  json.set("/fastest_ms_per_event", result.passes.front().milliseconds);
  json.set("/slowest_ms_per_event", result.passes.back().milliseconds);
  json.set("/cpu_ms_per_event", result.meanCpuMilliseconds());
  json.set("/serial_share", pass.serialSeconds / pass.trackerSeconds);
  json.set("/ns_per_cluster", result.nsPerCluster(pass.milliseconds));
  for (const StageTime& stage : pass.stages) {
    json.set(fmt::format("/stages/{}/ms_per_event", stage.name), 1e3 * stage.seconds);
    json.set(fmt::format("/stages/{}/ns_per_cluster", stage.name), result.nsPerCluster(1e3 * stage.seconds));
    if (stage.laneFill > 0) json.set(fmt::format("/stages/{}/lane_fill", stage.name), stage.laneFill);
  }
  json.print();
}

class Bench : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("events", &input_, "A recording of clusters, which is held in memory");
    arguments.option("--runs", &runs_, "Timed passes over the events, after one to warm up")
        .valueName("K")
        .range(1, 1e6);
    arguments.flag("--json", &json_, "Print JSON");
    pool_.declare(arguments);
    storedDetector_.declare(arguments);
  }

  [[nodiscard]] std::string details() const override {
    return R"(It uses the settings, back end and threads that reco would, and reports the median run. The file's runs
must share their detector and conditions. A time frame counts as one event, so compare it with others by
ns/cluster. With several events in flight, the time for an event is the inverse of the throughput. On a
GPU the times include all copies.

The slice stages' times are summed over threads, and the later stages' are wall time. A stage that steps
also shows how full its vector lanes ran. The serial share is the part of the wall time in which there
was only one task to do.)";
  }

  void run() override {
    RunConfigs configs(input_, storedDetector_.choice(pool_.config()));
    EventReader reader(input_);
    std::vector<StoredEvent> events;
    const Config config = pool_.overlay(readEvents(reader, configs, events));
    const DaemonConfig& daemon = config.daemon;
    std::deque<Tracker> trackers;
    for (int i = 0; i < daemon.eventsInFlight; ++i) {
      trackers.emplace_back(config.detector, config.settings, trackerOptions(daemon, i));
    }
    const Tracker& first = trackers.front();
    const std::size_t batchEvents = first.batchLimits().events;
    Result result{
        first.backend(), first.device(), static_cast<std::uint64_t>(daemon.threads), trackers.size(), 0, 0, {}};
    for (const StoredEvent& event : events) result.clusters += event.clusterCount();
    result.events = events.size();
    // This also names an event that cannot be tracked.
    sideBySide(trackers, [&](Tracker& tracker, Pass& warmUp) {
      for (const StoredEvent& event : events) warmUp.add(trackStored(tracker, event));
    });
    std::vector<EventInput> inputs;
    for (const StoredEvent& event : events) inputs.push_back(event.input());
    if (batchEvents > 1) timePass(trackers, inputs, batchEvents);
    for (int i = 0; i < runs_; ++i) result.passes.push_back(timePass(trackers, inputs, batchEvents));
    std::ranges::sort(result.passes, {}, &Pass::milliseconds);
    (json_ ? printJson : printText)(result);
    reader.checkUndamaged();
  }

  /// Gives the configuration that they share.
  const Config& readEvents(EventReader& reader, RunConfigs& configs, std::vector<StoredEvent>& events) const {
    const Config* shared = nullptr;
    while (std::optional<StoredEvent> event = reader.next()) {
      const Config* config = &configs.of(reader.producers());
      if (shared != nullptr && config != shared) {
        throw std::invalid_argument(input_ + " has runs of different detectors or conditions, and bench times one");
      }
      shared = config;
      event->truth.reset();
      events.push_back(std::move(*event));
    }
    if (shared == nullptr) throw std::runtime_error(input_ + " has no events to time");
    return *shared;
  }

  std::string input_;
  int runs_ = 5;
  bool json_ = false;
  PoolArguments pool_;
  StoredDetectorOption storedDetector_;
};

const Registration kBench("bench", "Time the tracker, from clusters in memory to tracks in memory",
                          "tpctrack bench events.tpc --backend cpu-avx2 --runs 10", makeCommand<Bench>);

}  // namespace
}  // namespace tpctrack
