#include "component/cli/command.hpp"
#include "component/cli/recorded_event.hpp"
#include "component/cli/stored_detector_option.hpp"
#include "component/pages/event_json.hpp"
#include "component/pages/page.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// A browser still opens this in seconds.
constexpr std::size_t kMaxFramePageBytes = 24U << 20U;

std::uint64_t runOf(const EventReader& reader) { return reader.runs()[reader.runIndex()].number; }

/// The first that fits.
StoredEvent findEvent(EventReader& reader, const std::string& path, std::optional<std::uint64_t> number,
                      std::optional<std::uint64_t> run) {
  std::string first;
  std::string last;
  while (std::optional<StoredEvent> event = reader.next()) {
    if (number.value_or(event->number) == event->number && run.value_or(runOf(reader)) == runOf(reader)) {
      return std::move(*event);
    }
    last = fmt::format("event {} of run {}", event->number, runOf(reader));
    if (first.empty()) first = last;
  }
  if (first.empty()) throw std::runtime_error(path + " has no events");
  throw std::runtime_error(fmt::format("{} has no event{}{}; it goes from {} to {}", path,
                                       number ? fmt::format(" {}", *number) : "",
                                       run ? fmt::format(" of run {}", *run) : "", first, last));
}

StoredTracks track(const StoredEvent& event, const Config& config) {
  Tracker tracker(config.detector, config.settings, {});
  const EventOutput output = trackStored(tracker, event);
  for (const std::string_view limit : output.exceededLimits) {
    logWarning(fmt::format("tracks may be missing: the event exceeded the limit {}", limit));
  }
  return {{output.tracks.begin(), output.tracks.end()},
          {output.trackClusterIds.begin(), output.trackClusterIds.end()},
          {output.trackClusterFlags.begin(), output.trackClusterFlags.end()},
          true,
          {output.collisions.begin(), output.collisions.end()}};
}

class Display : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("recording", &path_, "A recording of tracks, or one of clusters, whose event is then tracked");
    arguments.option("-o,--output", &output_, "The HTML page to write").valueName("FILE").required();
    arguments.option("--event", &number_, "The event's number; without it, the first").valueName("N");
    arguments.option("--run", &run_, "Its run's number, if the recording has several").valueName("N");
    arguments.option("--events", &events_, "The recording of the tracks' clusters, unless they carry them")
        .valueName("FILE");
    config_.declare(arguments, "TOML that overlays the recording's detector and the default settings");
    storedDetector_.declare(arguments);
    arguments.flag("--no-tracking", &noTracking_, "Draw a recording of clusters as it is");
    arguments.option("--from-time", &frame_.from, "Of a time frame, the tracks made from this bin on")
        .valueName("BIN")
        .range(-1e9, 1e9);
    arguments.option("--to-time", &frame_.to, "Of a time frame, the tracks made before this bin")
        .valueName("BIN")
        .range(-1e9, 1e9);
    arguments.option("--collision", &frame_.collision, "Of a time frame, this collision's tracks, in place of a range")
        .valueName("N");
  }

  [[nodiscard]] std::string details() const override {
    return R"(Clusters are drawn where the tracker took them to be, rounded to 1/32,767 of the largest coordinate.
They take their tracks' colours only if their ids are unique and the result carries cluster_lists. A
track's line is its first helix fading into its last, so it is no measure of residuals, and a looper's
turns are estimated from its length in z.

Of a time frame it draws one drift time about the collision with the most tracks, unless options choose
a range or a collision. Clusters on no track are placed by the time of the largest collision shown. Past
24 MiB, only every n-th track and cluster is drawn, and the page gives n.)";
  }

  void run() override {
    const bool choosesRange = frame_.from || frame_.to;
    if (choosesRange && frame_.collision) throw std::invalid_argument("give either a range of time or --collision");
    checkDistinctFiles(path_, output_);
    if (events_) checkDistinctFiles(*events_, output_);
    checkHoldsNoRecording(output_);
    const ConfigChoice choice = storedDetector_.choice(config_);
    RunConfigs configs(path_, choice);
    EventReader reader(path_);
    StoredEvent event = findEvent(reader, path_, number_, run_);
    checkDetectorIsKnown(reader, path_, choice);
    const Config& config = configs.of(reader.producers());
    checkDistinctFiles(config, output_);

    std::optional<EventReader> inputs;
    StoredEvent input;
    if (events_) {
      input = findEvent(inputs.emplace(*events_), *events_, event.number, run_);
      if (!storedDetector_.ignored()) StoredDetectors(*events_).checkFits(inputs->producers(), config.detector, path_);
      try {
        checkSameEvent(input, event);
      } catch (const std::runtime_error& error) {
        throw std::runtime_error(fmt::format("{}: event {}: {}", path_, event.number, error.what()));
      }
      event.blocks = input.blocks;
      event.padBlocks = input.padBlocks;
      event.readout = readoutOf(input, event);
    }
    if ((choosesRange || frame_.collision) && !event.isFrame()) {
      throw std::invalid_argument(fmt::format(
          "--from-time, --to-time and --collision are for time frames, and event {} is none", event.number));
    }
    if (!event.tracks && event.summary == nullptr && !noTracking_) event.tracks = track(event, config);

    const std::size_t maxBytes = event.isFrame() ? kMaxFramePageBytes : SIZE_MAX;
    const Json drawn = eventJson(event, runOf(reader), config.detector, maxBytes, frame_);
    writeWholeFile(output_, makePage("display.html", Json::object({{"file", path_}, {"event", drawn}})));
    reader.checkUndamaged();
    if (inputs) inputs->checkUndamaged();
  }

  std::string path_;
  std::string output_;
  std::optional<std::uint64_t> number_;
  std::optional<std::uint64_t> run_;
  std::optional<std::string> events_;
  ConfigOption config_;
  StoredDetectorOption storedDetector_;
  bool noTracking_ = false;
  FrameChoice frame_;
};

const Registration kDisplay("display", "Draw an event on a self-contained HTML page",
                            "tpctrack display events.tpc --event 3 -o event.html", makeCommand<Display>);

}  // namespace
}  // namespace tpctrack
