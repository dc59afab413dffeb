#include <fmt/format.h>

#include <filesystem>
#include <stdexcept>

#include "component/cli/stored_detector_option.hpp"
#include "component/cli/tracker_arguments.hpp"
#include "component/storage/event_reader.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/validation/stage_trace.hpp"

namespace tpctrack {
namespace {

/// The final output comes from a second run without an observer, since that is the path that users get.
Trace traceEvent(Tracker& tracker, const StoredEvent& event) {
  Trace trace;
  trackStored(tracker, event, [&](std::string_view stage, std::span<const std::byte> records, std::size_t recordSize) {
    trace.add(stage, records, recordSize);
  });
  trace.addOutput(trackStored(tracker, event));
  return trace;
}

void dump(const Trace& trace, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  int index = 0;
  for (const StageOutput& stage : trace.stages()) {
    const std::filesystem::path path = folder / fmt::format("{:02}-{}.{}.bin", index++, stage.name, stage.recordSize);
    writeWholeFile(path, {reinterpret_cast<const char*>(stage.bytes.data()), stage.bytes.size()});
  }
}

class Compare : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("events", &input_, "A recording of clusters");
    arguments.option("--against", &against_, "The back end to hold it against, on one thread").valueName("NAME");
    arguments.option("--dump", &dump_, "Write each stage's output below this folder").valueName("DIR");
    arguments_.declare(arguments);
    storedDetector_.declare(arguments);
  }

  [[nodiscard]] std::string details() const override {
    return R"(Each back end tracks every event twice: once showing each stage's output, and once as reco runs it,
which gives the stages named output_*. At the first difference it names the event, stage, record and
byte, and exits with status 1.

--dump writes DIR/backend/run-1/event-0/NN-STAGE.SIZE.bin, and the same below DIR/against. These are the
tracker's own records, of SIZE bytes each, and may change from build to build.)";
  }

  void run() override {
    if (!against_ && !dump_) throw std::invalid_argument("give --against, --dump or both");
    RunConfigs configs(input_, storedDetector_.choice(arguments_.config()));
    const Config* config = nullptr;
    std::uint64_t events = 0;
    std::size_t stages = 0;
    EventReader reader(input_);
    for (; const std::optional<StoredEvent> event = reader.next(); ++events) {
      if (const Config* wanted = &configs.of(reader.producers()); wanted != config) {
        config = wanted;
        makeTrackers(*config);
      }
      const std::string folder = fmt::format("run-{}/event-{}", reader.runIndex() + 1, event->number);
      const Trace ours = traceEvent(*tracker_, *event);
      stages = ours.stages().size();
      if (dump_) dump(ours, std::filesystem::path(*dump_) / "backend" / folder);
      if (!other_) continue;
      const Trace theirs = traceEvent(*other_, *event);
      if (dump_) dump(theirs, std::filesystem::path(*dump_) / "against" / folder);
      if (const std::optional<std::string> difference = firstDifference(ours, theirs)) {
        throw std::runtime_error(fmt::format("{} differs from {} in event {}: {}", tracker_->backend(),
                                             other_->backend(), event->number, *difference));
      }
    }
    if (events == 0) throw std::runtime_error(input_ + " has no events");
    if (dump_) fmt::print("{}: {} stages of {} events\n", *dump_, stages, events);
    if (other_) {
      fmt::print("{} and {} agree in {} stages of {} events\n", tracker_->backend(), other_->backend(), stages, events);
    }
    reader.checkUndamaged();
  }

  void makeTrackers(const Config& config) {
    TrackerOptions options = arguments_.options(config);
    // Either check would stop a device that differs before this could say where.
    options.device.selfCheck = false;
    options.device.crossCheckEvery = 0;
    tracker_.emplace(config.detector, config.settings, options);
    options.threads = 1;
    options.backend = against_.value_or("");
    if (against_) other_.emplace(config.detector, config.settings, options);
  }

  std::string input_;
  std::optional<std::string> against_;
  std::optional<std::string> dump_;
  TrackerArguments arguments_;
  StoredDetectorOption storedDetector_;
  std::optional<Tracker> tracker_;
  std::optional<Tracker> other_;
};

const Registration kCompare("compare", "Find the first stage at which two back ends differ",
                            "tpctrack compare events.tpc --backend auto --against cpu-scalar", makeCommand<Compare>);

}  // namespace
}  // namespace tpctrack
