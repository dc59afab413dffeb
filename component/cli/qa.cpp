#include "component/qa/qa.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "component/cli/command.hpp"
#include "component/config/config.hpp"
#include "component/files/event_reader.hpp"
#include "component/json/json_document.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {
namespace {

std::string cell(const Figure& figure) {
  if (const auto* count = std::get_if<std::uint64_t>(&figure.value)) return std::to_string(*count);
  const double value = std::get<double>(figure.value);
  return std::isnan(value) ? "-" : fmt::format("{:.3f}", value);
}

void printBins(const char* title, const BinnedTallies& binned) {
  fmt::print("\n{:32}", title);
  std::vector<std::vector<Figure>> columns;
  for (std::size_t i = 0; i < binned.bins.size(); ++i) {
    fmt::print("{:>11}", fmt::format("{}..{}", binned.edges[i], binned.edges[i + 1]));
    columns.push_back(binned.bins[i].figures());
  }
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    fmt::print("\n{:32}", columns[0][row].name);
    for (const std::vector<Figure>& column : columns) fmt::print("{:>11}", cell(column[row]));
  }
  fmt::print("\n");
}

void printText(const Qa& qa) {
  for (const Figure& figure : qa.overall()) fmt::print("{:32}{:>11}\n", figure.name, cell(figure));
  printBins("by pt, GeV", qa.byPt());
  printBins("by eta", qa.byEta());
}

void setFigures(JsonDocument& json, const std::string& at, std::vector<Figure> figures) {
  for (Figure& figure : figures) {
    std::ranges::replace(figure.name, '.', '/');
    std::visit([&](auto value) { json.set(at + figure.name, value); }, figure.value);
  }
}

void printJson(const Qa& qa) {
  JsonDocument json;
  setFigures(json, "/", qa.overall());
  for (const auto& [name, binned] : {std::pair("by_pt", &qa.byPt()), std::pair("by_eta", &qa.byEta())}) {
    for (std::size_t i = 0; i < binned->bins.size(); ++i) {
      const std::string at = fmt::format("/{}/{}/", name, i);
      setFigures(json, at, {{"from", binned->edges[i]}, {"to", binned->edges[i + 1]}});
      setFigures(json, at, binned->bins[i].figures());
    }
  }
  json.print();
}

/// Finds input events by number. Results may come in another order, so events that are passed over wait in memory.
class InputEvents {
 public:
  explicit InputEvents(const std::string& path) : path_(path), reader_(path) {}

  StoredEvent take(std::uint64_t number) {
    while (!waiting_.contains(number)) {
      std::optional<StoredEvent> event = reader_.next();
      if (!event) throw std::runtime_error(path_ + " lacks it; qa takes one pass through one run");
      waiting_.emplace(event->number, std::move(*event));
    }
    return std::move(waiting_.extract(number).mapped());
  }

 private:
  std::string path_;
  EventReader reader_;
  std::map<std::uint64_t, StoredEvent> waiting_;
};

void addEvent(Qa& qa, const StoredEvent& input, const StoredEvent& result) {
  if (input.blocks.empty()) throw std::runtime_error("it has no clusters; name the tracker's input with --events");
  if (!input.bz) throw std::runtime_error("its input gives no field");
  if (!input.truth) throw std::runtime_error("its input has no truth; 'simulate' and 'import --truth' give it");
  if (!result.tracks && result.summary == nullptr) throw std::runtime_error("it is not tracked; 'reco' does that");
  const v1::Summary& summary = result.message->summary();
  if (result.summary != nullptr && summary.flags() == 0 && summary.clusters() != input.clusterCount()) {
    throw std::runtime_error(
        fmt::format("it was tracked from {} clusters, but its input has {}: these are other events", summary.clusters(),
                    input.clusterCount()));
  }
  // An event that failed has a summary and no tracks, and its particles count as missed.
  const StoredTracks none;
  const StoredTracks& tracks = result.tracks ? *result.tracks : none;
  if (!tracks.records.empty() && tracks.clusterIds.empty()) throw std::runtime_error("its tracks list no clusters");
  qa.add({*input.bz, input.blocks, *input.truth, tracks.records, tracks.clusterIds, tracks.clusterFlags});
}

class QaCommand : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("tracks", &tracks_, "A recording of tracks");
    arguments.option("--events", &events_, "The recording of their clusters and truth, unless they carry both")
        .valueName("FILE");
    arguments.flag("--json", &json_, "Print JSON");
  }

  void run() override {
    std::optional<InputEvents> inputs;
    if (events_) inputs.emplace(*events_);
    std::optional<Qa> qa;
    for (EventReader reader(tracks_); const std::optional<StoredEvent> result = reader.next();) {
      if (!qa) {
        const std::vector<StoredProducer>& producers = reader.runs()[reader.runIndex()].producers;
        const auto last = std::find_if(producers.rbegin(), producers.rend(),
                                       [](const StoredProducer& from) { return !from.configuration.empty(); });
        if (last == producers.rend()) throw std::runtime_error(tracks_ + " does not say which detector it is of");
        qa.emplace(parseConfig(last->configuration, tracks_).detector);
      }
      try {
        addEvent(*qa, inputs ? inputs->take(result->number) : *result, *result);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(fmt::format("{}: event {}: {}", tracks_, result->number, error.what()));
      }
    }
    if (!qa) throw std::runtime_error(tracks_ + " has no events");
    (json_ ? printJson : printText)(*qa);
  }

  std::string tracks_;
  std::optional<std::string> events_;
  bool json_ = false;
};

const Registration kQa("qa", "Hold tracks against the truth", "tpctrack qa tracks.tpc --events events.tpc",
                       makeCommand<QaCommand>);

}  // namespace
}  // namespace tpctrack
