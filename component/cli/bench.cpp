#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "component/cli/tracker_arguments.hpp"
#include "component/files/event_reader.hpp"
#include "component/json/json_document.hpp"
#include "gpu/api/tracker.hpp"

namespace tpctrack {
namespace {

/// One pass over all the events. Times are means for an event.
struct Pass {
  double milliseconds = 0;
  std::vector<StageTime> stages;
  std::uint64_t tracks = 0;
  std::uint64_t retries = 0;
  std::uint64_t eventsPastLimits = 0;
};

Pass timePass(Tracker& tracker, const std::vector<StoredEvent>& events) {
  Pass pass;
  const auto count = static_cast<double>(events.size());
  const auto start = std::chrono::steady_clock::now();
  for (const StoredEvent& event : events) {
    const EventOutput output = trackStored(tracker, event);
    pass.stages.resize(output.stages.size());
    for (std::size_t i = 0; i < output.stages.size(); ++i) {
      pass.stages[i] = {output.stages[i].name, pass.stages[i].seconds + output.stages[i].seconds / count};
    }
    pass.tracks += output.tracks.size();
    pass.retries += output.retries;
    pass.eventsPastLimits += output.exceededLimits.empty() ? 0 : 1;
  }
  pass.milliseconds =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / count;
  return pass;
}

struct Result {
  std::string backend;
  std::uint64_t threads = 0;
  std::uint64_t events = 0;
  std::uint64_t clusters = 0;
  /// Fastest first.
  std::vector<Pass> passes;

  [[nodiscard]] const Pass& median() const { return passes[passes.size() / 2]; }
  [[nodiscard]] double nsPerCluster(double msPerEvent) const {
    return 1e6 * msPerEvent * static_cast<double>(events) / static_cast<double>(clusters);
  }
};

void printText(const Result& result) {
  const Pass& pass = result.median();
  fmt::print("{}, threads: {}; {} events, {} clusters, {} tracks, {} retries, {} events past limits\n", result.backend,
             result.threads, result.events, result.clusters, pass.tracks, pass.retries, pass.eventsPastLimits);
  fmt::print("{:20}{:>12}{:>12}\n", "stage", "ms/event", "ns/cluster");
  const auto printRow = [&](const char* name, double ms) {
    fmt::print("{:20}{:12.3f}{:12.1f}\n", name, ms, result.nsPerCluster(ms));
  };
  for (const StageTime& stage : pass.stages) printRow(stage.name, 1e3 * stage.seconds);
  printRow("wall time", pass.milliseconds);
  fmt::print("the median of {} runs, which took {:.3f} to {:.3f} ms an event\n", result.passes.size(),
             result.passes.front().milliseconds, result.passes.back().milliseconds);
}

void printJson(const Result& result) {
  const Pass& pass = result.median();
  JsonDocument json;
  json.set("/backend", result.backend);
  json.set("/threads", result.threads);
  json.set("/runs", result.passes.size());
  json.set("/events", result.events);
  json.set("/clusters", result.clusters);
  json.set("/tracks", pass.tracks);
  json.set("/retries", pass.retries);
  json.set("/events_past_limits", pass.eventsPastLimits);
  json.set("/ms_per_event", pass.milliseconds);
  json.set("/fastest_ms_per_event", result.passes.front().milliseconds);
  json.set("/slowest_ms_per_event", result.passes.back().milliseconds);
  json.set("/ns_per_cluster", result.nsPerCluster(pass.milliseconds));
  for (const StageTime& stage : pass.stages) {
    json.set(fmt::format("/stages/{}/ms_per_event", stage.name), 1e3 * stage.seconds);
    json.set(fmt::format("/stages/{}/ns_per_cluster", stage.name), result.nsPerCluster(1e3 * stage.seconds));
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
    tracker_.declare(arguments);
  }

  void run() override {
    const Config config = tracker_.load();
    Tracker tracker(config.detector, config.settings, tracker_.options(config));
    Result result{tracker.backend(), static_cast<std::uint64_t>(tracker_.options(config).threads), 0, 0, {}};
    std::vector<StoredEvent> events;
    for (EventReader reader(input_); std::optional<StoredEvent> event = reader.next();) {
      trackStored(tracker, *event);  // the warm-up
      event->truth.reset();
      result.clusters += event->clusterCount();
      events.push_back(std::move(*event));
    }
    if (events.empty()) throw std::runtime_error(input_ + " has no events to time");
    result.events = events.size();
    for (int i = 0; i < runs_; ++i) result.passes.push_back(timePass(tracker, events));
    std::ranges::sort(result.passes, {}, &Pass::milliseconds);
    (json_ ? printJson : printText)(result);
  }

  std::string input_;
  int runs_ = 5;
  bool json_ = false;
  TrackerArguments tracker_;
};

const Registration kBench("bench", "Time the tracker, from clusters in memory to tracks in memory",
                          "tpctrack bench events.tpc --backend cpu-avx2 --runs 10", makeCommand<Bench>);

}  // namespace
}  // namespace tpctrack
