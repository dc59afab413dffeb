#include "component/validation/qa.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "component/cli/command.hpp"
#include "component/cli/input_events.hpp"
#include "component/cli/recorded_event.hpp"
#include "component/cli/stored_detector_option.hpp"
#include "component/pages/page.hpp"
#include "component/pages/report_json.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/text/json.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

std::string cell(const Figure& figure) {
  if (const auto* count = std::get_if<std::uint64_t>(&figure.value)) return std::to_string(*count);
  const double value = std::get<double>(figure.value);
  return std::isnan(value) ? "-" : fmt::format("{:.3f}", value);
}

void printBins(const Qa& qa, const char* title, const BinnedTallies& binned) {
  fmt::print("\n{:32}", title);
  std::vector<std::vector<Figure>> columns;
  for (std::size_t i = 0; i < binned.bins.size(); ++i) {
    fmt::print("{:>11}", fmt::format("{}..{}", binned.edges[i], binned.edges[i + 1]));
    columns.push_back(qa.figuresOf(binned.bins[i]));
  }
  for (std::size_t row = 0; row < columns[0].size(); ++row) {
    fmt::print("\n{:32}", columns[0][row].name);
    for (const std::vector<Figure>& column : columns) fmt::print("{:>11}", cell(column[row]));
  }
  fmt::print("\n");
}

void printFigures(const std::vector<Figure>& figures) {
  for (const Figure& figure : figures) fmt::print("{:32}{:>11}\n", figure.name, cell(figure));
}

void printText(const Qa& qa, const std::vector<Figure>& overall) {
  printFigures(overall);
  if (qa.hasBinsOfPt()) printBins(qa, "by pt, GeV", qa.byPt());
  printBins(qa, "by eta", qa.byEta());
}

void setFigures(Json& json, const std::string& at, std::vector<Figure> figures) {
  for (Figure& figure : figures) {
    std::ranges::replace(figure.name, '.', '/');
    std::visit([&](auto value) { json.set(at + figure.name, value); }, figure.value);
  }
}

void printJson(const Qa& qa, const std::vector<Figure>& overall) {
  Json json;
  setFigures(json, "/", overall);
  for (const auto& [name, binned] : {std::pair("by_pt", &qa.byPt()), std::pair("by_eta", &qa.byEta())}) {
    for (std::size_t i = 0; i < binned->bins.size(); ++i) {
      const std::string at = fmt::format("/{}/{}/", name, i);
      setFigures(json, at, {{"from", binned->edges[i]}, {"to", binned->edges[i + 1]}});
      setFigures(json, at, qa.figuresOf(binned->bins[i]));
    }
  }
  json.print();
}

void printSurvey(const std::vector<Figure>& figures, bool asJson) {
  if (!asJson) return printFigures(figures);
  Json json;
  setFigures(json, "/", figures);
  json.print();
}

/// Whether the event was tracked, and its output left the tracks out.
bool lacksTracks(const StoredEvent& result) {
  return !result.tracks && (result.summary->flags() & v1::EVENT_FLAG_NOT_TRACKED) == 0;
}

void addToQa(Qa& qa, const StoredEvent& input, const StoredEvent& result) {
  constexpr const char* kRemedy = "; the truth can be held only against results made with --carry tracks,cluster_lists";
  if (lacksTracks(result)) throw std::runtime_error(std::string("it carries no tracks") + kRemedy);
  if (!input.hasClusters()) {
    throw std::runtime_error(
        "it has no clusters; name the tracker's input with --events, or do without it with --report");
  }
  if (!input.bz) throw std::runtime_error("its input gives no field");
  if (!input.truth) {
    throw std::runtime_error(
        "its input has no truth; 'simulate' and 'import --truth' give it, and --report needs none");
  }
  // An event that failed has a summary and no tracks. Its particles count as missed, and so do its collisions if the
  // results so far have had any.
  StoredTracks none;
  none.hasBeam = !qa.collisions().findable().empty();
  const StoredTracks& tracks = result.tracks ? *result.tracks : none;
  if (!tracks.records.empty() && tracks.clusterIds.empty()) {
    throw std::runtime_error(std::string("its tracks list no clusters") + kRemedy);
  }
  qa.add({*input.bz, input.blocks, *input.truth, tracks.records, tracks.clusterIds, tracks.clusterFlags, tracks.hasBeam,
          tracks.collisions, input.padBlocks, readoutOf(input, result)});
}

void addToSurvey(Survey& survey, const StoredEvent& input, const StoredEvent& result) {
  survey.add({{input.blocks, input.padBlocks},
              result.segments ? result.segments->records : std::span<const Segment>(),
              result.tracks ? result.tracks->records : std::span<const Track>(),
              result.summary != nullptr && result.summary->flags() != 0,
              lacksTracks(result),
              result.isFrame()});
  if (result.tracks && result.tracks->hasBeam) {
    survey.addCollisions(result.tracks->collisions, result.tracks->records.size());
  }
}

class QaCommand : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("tracks", &tracks_, "A recording of tracks");
    arguments.option("--events", &events_, "The recording of their clusters and truth, unless they carry both")
        .valueName("FILE");
    arguments.option("--report", &report_, "Write an HTML page of plots too; it needs no truth").valueName("FILE");
    arguments.flag("--json", &json_, "Print JSON");
    config_.declare(arguments, "TOML that overlays the recording's detector");
    storedDetector_.declare(arguments);
  }

  [[nodiscard]] std::string details() const override {
    return R"(A track is true if one particle made 90% of its used clusters, where a merged cluster counts for both of
its particles. Any other track of at least 29 used clusters is fake. A particle is findable if it
dominates clusters in 70 rows, and found if it has a true track of at least 29. In a detector with few
rows, 25, 15 and 40 for every 48 rows take the place of 70, 29 and 120. A width is the distance from
zero that holds 68%, so bias counts.

  primary, secondary           Findable particles of at least 0.2 GeV in pt at their first row, from the
                               collision or not.
  soft                         Findable particles of any origin with a pt from 0.05 to 0.2 GeV.
  *.efficiency_percent         The share that is found.
  *.clone_percent              The share of the found particles' true tracks, of any length, that is
                               surplus.
  *.completeness_percent       A found particle's rows on its best track, over the rows where it
                               dominates a cluster.
  *.right_charge_percent       Best tracks with the particle's sign of charge.
  fake_percent                 Fake tracks, over fake tracks plus found particles.
  clusters_on_tracks_percent   Clusters that a true track of at least 29 uses.
  fit.*, pull.*                Widths for primaries above 0.5 GeV with 120 rows. All but pt are of the
                               tracks that start within 5 cm of the first row.
  de_dx.resolution_percent     Half the central 68% over the median, for pions of 0.4 to 0.6 GeV with
                               120 rows.
  beam.*_pt_shift_percent      The median error of pt at the beam line, for primary pions under 0.5 GeV,
                               kaons under 0.6 GeV and protons of 0.3 to 0.6 GeV.
  beam.*                       Otherwise, widths of dca_xy, and of dca_z less the collision's z.
  collisions.found_percent     True collisions with five findable primaries that are paired with a
                               listed one, within 1 cm in z and, in a time frame, 2 bins. Vertices
                               within 0.2 mm are one collision.
  collisions.surplus_percent   Listed collisions that are paired with no true one.
  collisions.*_tracks_percent  Found primaries whose best track names the right collision, or a wrong
                               one.
  time.*                       For the tracks of fit.*, the width of the error in time, and the shares
                               within 2 bins and past five times sigma_time. Every z is judged without
                               that error.
  residuals.*                  After reco --residuals, the weighted mean and the root mean square of the
                               residuals and their pulls. They need no truth.
  slices.low, slices.high      Slices whose occupancy is both a factor of 1.5 and five standard
                               deviations from the median of their side. That takes about 13 clusters a
                               row, or they count as not_judged.
  sides.dead                   Sides that see under a quarter of what the other does, or for a stretch
                               of events under a tenth.

Particles are binned by their true pt and eta at their first row, and fake tracks by their fitted ones.
Events without a field stay out of the bins of pt. In JSON a dotted name is a nested object, and a
figure with nothing to go on is null. The report's bars are one standard deviation, and its bins have at
least 10 entries.)";
  }

  void run() override {
    if (report_) checkDistinctFiles(tracks_, *report_);
    if (report_ && events_) checkDistinctFiles(*events_, *report_);
    if (report_) checkHoldsNoRecording(*report_);
    const ConfigChoice choice = storedDetector_.choice(config_);
    RunConfigs configs(tracks_, choice);
    EventReader reader(tracks_);
    std::optional<StoredEvent> result = reader.next();
    if (!result) throw std::runtime_error(tracks_ + " has no events");
    checkDetectorIsKnown(reader, tracks_, choice);
    const Config& config = configs.of(reader.producers());
    if (report_) checkDistinctFiles(config, *report_);
    qa_.emplace(config.detector, report_ ? std::optional(Curves()) : std::nullopt);
    survey_.emplace(config.detector);
    residuals_.emplace(config.detector);

    const auto checkDetector = [&](const std::string& path) -> InputEvents::DetectorCheck {
      return [&, stored = StoredDetectors(path)](const std::vector<StoredProducer>& producers) mutable {
        if (!choice.ignoreStoredDetector) stored.checkFits(producers, config.detector, "the first run of " + tracks_);
      };
    };
    const InputEvents::DetectorCheck checkResult = checkDetector(tracks_);
    std::optional<InputEvents> inputs;
    if (events_) inputs.emplace(*events_, checkDetector(*events_));
    for (; result; result = reader.next()) {
      checkResult(reader.producers());
      judge(*result, inputs);
    }
    show(reader.runs());
    reader.checkUndamaged();
    if (inputs) inputs->checkUndamaged();
  }

  void judge(const StoredEvent& result, std::optional<InputEvents>& inputs) {
    try {
      if (!inputs) return add(result, result);
      if (const std::optional<StoredEvent> input = inputs->take(result.number)) return add(*input, result);
      logWarning(fmt::format("event {} is left out, since {} has lost it", result.number, *events_));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{}: event {}: {}", tracks_, result.number, error.what()));
    }
  }

  void show(const std::vector<StoredRun>& runs) const {
    if (report_)
      writeWholeFile(*report_, makePage("report.html", reportJson(tracks_, runs, *survey_, *residuals_, *qa_)));
    const bool withoutTruth = report_ && qa_->events() == 0;
    std::vector<Figure> figures = withoutTruth ? survey_->figures() : qa_->overall();
    append(figures, residuals_->figures());
    if (withoutTruth) return printSurvey(figures, json_);
    for (const Figure& figure : survey_->figures()) {
      if (std::ranges::count(figures, figure.name, &Figure::name) == 0) figures.push_back(figure);
    }
    (json_ ? printJson : printText)(*qa_, figures);
  }

  void add(const StoredEvent& input, const StoredEvent& result) {
    if (!result.tracks && result.summary == nullptr) throw std::runtime_error("it is not tracked; 'reco' does that");
    if (input.hasClusters()) checkSameEvent(input, result);
    if (result.tracks)
      residuals_->add({input.blocks, input.padBlocks}, result.tracks->clusterIds, result.tracks->residuals);
    addToSurvey(*survey_, input, result);
    if (!report_ || (input.truth && input.hasClusters())) addToQa(*qa_, input, result);
  }

  std::string tracks_;
  std::optional<std::string> events_;
  std::optional<std::string> report_;
  bool json_ = false;
  ConfigOption config_;
  StoredDetectorOption storedDetector_;
  std::optional<Qa> qa_;
  std::optional<Survey> survey_;
  std::optional<ResidualSurvey> residuals_;
};

const Registration kQa("qa", "Judge tracks, against the truth or without it",
                       "tpctrack qa tracks.tpc --events events.tpc --report qa.html", makeCommand<QaCommand>);

}  // namespace
}  // namespace tpctrack
