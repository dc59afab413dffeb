#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>

#include "component/cli/command.hpp"
#include "component/protocol/number_set.hpp"
#include "component/storage/condition_ranges.hpp"
#include "component/storage/event_reader.hpp"
#include "component/storage/recording_set.hpp"
#include "component/text/json.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {
namespace {

constexpr std::array kCountNames{"events",   "flagged_events", "clusters", "particles",
                                 "segments", "tracks",         "frames",   "collisions"};
using Counts = std::array<std::uint64_t, kCountNames.size()>;

/// A result that does not carry a part still says in its summary how large it was.
Counts count(const StoredEvent& event) {
  const v1::Summary& summary = event.message->summary();
  return {1,
          summary.flags() != 0 ? 1U : 0U,
          event.hasClusters() ? event.clusterCount() : summary.clusters(),
          event.truth ? event.truth->particles.size() : 0,
          event.segments ? event.segments->records.size() : summary.segments(),
          event.tracks ? event.tracks->records.size() : summary.tracks(),
          event.isFrame() ? 1U : 0U,
          event.tracks ? event.tracks->collisions.size() : summary.collisions()};
}

/// Whether files that share a run hold it whole.
struct Coverage {
  NumberSet numbers{SIZE_MAX};
  std::uint64_t distinct = 0;
  std::uint64_t repeated = 0;

  /// Empty if they hold every event once.
  [[nodiscard]] std::string objection(const StoredRun& run) const {
    if (repeated > 0) return fmt::format("{} are repeated", repeated);
    if (!run.statedEvents) return run.ended ? "the end of the run does not count them" : "the run has not ended";
    if (*run.statedEvents == distinct) return "";
    return fmt::format("the run had {}{}", *run.statedEvents,
                       run.recorders > 1 ? fmt::format(", in the files of {} recorders", run.recorders) : "");
  }
};

/// Text from a file must not drive the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\n'; }, '?');
  return text;
}

void printEvent(const StoredEvent& event) {
  const Counts counts = count(event);
  const v1::Summary& summary = event.message->summary();
  const std::string frame = fmt::format("; a time frame of {} bins at {} cm a bin, with {} collisions",
                                        event.readout.frameBins, event.readout.driftVelocity, counts[7]);
  fmt::print("event {}: bz {} T, {} clusters, {} particles, {} segments, {} tracks, flags {}{}{}{}\n", event.number,
             event.bz ? fmt::format("{}", *event.bz) : "?", counts[2], counts[3], counts[4], counts[5], summary.flags(),
             summary.error().empty() ? "" : ", ", printable(summary.error()), event.isFrame() ? frame : "");
}

void printProducers(const RunVersion& version) {
  for (const StoredProducer& from : version.producers) {
    fmt::print("  {}\n", printable(fmt::format("{:16}{} {}{}{}, settings {:016x}", "from", from.name, from.build,
                                               from.backend.empty() ? "" : " on ", from.backend, from.settingsHash)));
  }
}

void printVersions(const std::vector<RunVersion>& versions) {
  if (versions.size() == 1) return printProducers(versions.front());
  for (std::size_t number = 1; const RunVersion& version : versions) {
    const std::string range = version.events == 0
                                  ? "no events"
                                  : fmt::format("{} event{}, {} to {}", version.events, version.events == 1 ? "" : "s",
                                                version.lowestEvent, version.highestEvent);
    fmt::print("  {:16}{}\n", fmt::format("version {}", number++), range);
    printProducers(version);
    if (version.producers.empty() || version.producers.back().resultOptions.empty()) continue;
    fmt::print("  {:16}{}\n", "with", printable(version.producers.back().resultOptions));
  }
}

void printConditions(const ConditionRange& range) {
  std::string text = fmt::format("events {} to {}", range.firstEvent, range.lastEvent);
  if (range.driftVelocity) text += fmt::format(", drift velocity {}", *range.driftVelocity);
  if (range.mapHash) text += fmt::format(", map {:016x}{}", *range.mapHash, range.lacksMap ? ", which is missing" : "");
  fmt::print("  {:16}{}{}\n", "conditions", text, range.driftVelocity || range.mapHash ? "" : ", none");
}

void printContents(const EventReader& reader, const std::vector<Counts>& totals,
                   const std::vector<ConditionRanges>& conditions, const std::vector<Coverage>& coverage,
                   bool severalFiles) {
  fmt::print("runs: {}{}{}\n", totals.size(), reader.cutOff() ? ", cut off" : "", reader.damaged() ? ", damaged" : "");
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const StoredRun& run = reader.runs()[i];
    fmt::print("{}. run {} of stream {:016x}{}\n", i + 1, run.number, run.stream, run.ended ? "" : ", not ended");
    printVersions(run.versions);
    std::ranges::for_each(conditions[i].list(), printConditions);
    for (std::size_t k = 0; k < kCountNames.size(); ++k) fmt::print("  {:16}{}\n", kCountNames.at(k), totals[i][k]);
    if (!severalFiles && run.recorders == 0) continue;
    const std::string objection = coverage[i].objection(run);
    fmt::print("  {:16}{}\n", "each event once", objection.empty() ? "yes" : "no: " + objection);
  }
}

Json producerJson(const StoredProducer& producer) {
  return Json::object({{"name", producer.name},
                       {"build", producer.build},
                       {"backend", producer.backend},
                       {"settings_hash", fmt::format("{:016x}", producer.settingsHash)},
                       {"configuration", producer.configuration},
                       {"result_options", producer.resultOptions}});
}

Json versionJson(const RunVersion& version) {
  return Json::object({{"events", version.events},
                       {"lowest_event", version.events > 0 ? Json(version.lowestEvent) : Json()},
                       {"highest_event", version.events > 0 ? Json(version.highestEvent) : Json()},
                       {"producers", Json::list(version.producers, producerJson)}});
}

Json conditionsJson(const ConditionRange& range) {
  return Json::object({{"first_event", range.firstEvent},
                       {"last_event", range.lastEvent},
                       {"events", range.events},
                       {"drift_velocity", range.driftVelocity ? Json(*range.driftVelocity) : Json()},
                       {"distortions", range.mapHash ? Json(fmt::format("{:016x}", *range.mapHash)) : Json()},
                       {"lacks_map", range.lacksMap}});
}

void printContentsAsJson(const EventReader& reader, const std::vector<Counts>& totals,
                         const std::vector<ConditionRanges>& conditions, const std::vector<Coverage>& coverage) {
  Json runs = Json::list();
  for (std::size_t i = 0; i < totals.size(); ++i) {
    const StoredRun& run = reader.runs()[i];
    Json json =
        Json::object({{"stream", fmt::format("{:016x}", run.stream)}, {"run", run.number}, {"ended", run.ended}});
    for (std::size_t k = 0; k < kCountNames.size(); ++k) json.add(kCountNames.at(k), totals[i][k]);
    json.add("producers", Json::list(run.versions.back().producers, producerJson));
    json.add("versions", Json::list(run.versions, versionJson));
    json.add("conditions", Json::list(conditions[i].list(), conditionsJson));
    json.add("each_event_once", coverage[i].objection(run).empty());
    runs.append(std::move(json));
  }
  Json::object({{"cut_off", reader.cutOff()},
                {"runs", std::move(runs)},
                {"damaged", reader.damaged()},
                {"skipped_bytes", reader.skippedBytes()}})
      .print();
}

class Inspect : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("recording", &input_, "Any recording, or several recorders' with commas between them");
    arguments.flag("--events", &events_, "List every event too");
    arguments.flag("--json", &json_, "Print the runs as JSON, with their configurations");
  }

  [[nodiscard]] std::string details() const override {
    return R"(It checks every checksum, and gives each run's producers, counts and ranges of conditions. A daemon that
was reloaded or restarted with other settings within a run has begun a new version of it, and each
version is shown with its range of events. Of several recorders' files, 'each event once' says whether
together they hold the whole run.)";
  }

  void run() override {
    if (events_ && json_) throw std::invalid_argument("--events and --json do not go together");
    const std::vector<std::string> paths = splitRecordings(input_);
    EventReader reader(paths);
    std::vector<Coverage> coverage;
    std::vector<Counts> totals;
    std::vector<ConditionRanges> conditions;
    while (const std::optional<StoredEvent> event = reader.next()) {
      totals.resize(reader.runs().size());
      Counts& total = totals[reader.runIndex()];
      std::ranges::transform(total, count(*event), total.begin(), std::plus());
      conditions.resize(reader.runs().size());
      conditions[reader.runIndex()].add(*event);
      coverage.resize(reader.runs().size());
      Coverage& covered = coverage[reader.runIndex()];
      ++(covered.numbers.insert(event->number) ? covered.distinct : covered.repeated);
      if (events_) printEvent(*event);
    }
    totals.resize(reader.runs().size());
    conditions.resize(reader.runs().size());
    coverage.resize(reader.runs().size());
    json_ ? printContentsAsJson(reader, totals, conditions, coverage)
          : printContents(reader, totals, conditions, coverage, paths.size() > 1);
    reader.checkUndamaged();
  }

  std::string input_;
  bool events_ = false;
  bool json_ = false;
};

const Registration kInspect("inspect", "Check a recording and say what it holds", "tpctrack inspect events.tpc",
                            makeCommand<Inspect>);

}  // namespace
}  // namespace tpctrack
