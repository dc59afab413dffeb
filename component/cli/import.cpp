#include <algorithm>
#include <array>
#include <stdexcept>

#include "component/cli/config_option.hpp"
#include "component/protocol/message.hpp"
#include "component/storage/input_writer.hpp"
#include "component/storage/o2_dump.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/storage/table_import.hpp"
#include "component/text/progress.hpp"

namespace tpctrack {
namespace {

class Import : public Command {
  void declare(Arguments& arguments) override {
    arguments
        .option(
            "clusters", &clusters_,
            "CSV with event, x, y, z and charge, or with event, slice, row, pad, time and charge; - is standard input")
        .valueName("");
    arguments.option("--o2-dump", &o2Dump_, "An event folder of ALICE O2, in place of CSV").valueName("DIR");
    arguments.option("--bz", &bz_, "The field in tesla; required for CSV").valueName("T").range(-kMaxField, kMaxField);
    arguments.option("-o,--output", &output_, "The recording to write").valueName("FILE").required();
    arguments.flag("--global", &global_,
                   "x and y are global, though the table has slice or row; without those they are");
    arguments.option("--truth", &truth_, "CSV that names each cluster's particles").valueName("FILE");
    arguments.option("--particles", &particles_, "CSV of those particles").valueName("FILE");
    config_.declare(arguments);
    arguments.option("--drift", &drift_, "The drift velocity; required for clusters by pad and time")
        .valueName("CM_PER_BIN");
    arguments.flag("--continuous", &continuous_, "Each event is a time frame of continuous readout");
    arguments.option("--frame-bins", &frameBins_, "The frames' length; without it, each ends with its last cluster")
        .valueName("BINS")
        .range(1, kMaxFrameBins);
    arguments.option("--trigger-time", &triggerTime_, "The time of triggered events' collisions; without it, 0")
        .valueName("BIN")
        .range(-1.0 * kMaxFrameBins, kMaxFrameBins);
  }

  /// Nothing for clusters by x, y and z.
  [[nodiscard]] std::optional<Readout> givenReadout(const Detector& detector) const {
    if (triggerTime_ && continuous_) throw std::invalid_argument("a time frame has no --trigger-time");
    if (!drift_ && !continuous_ && !frameBins_ && !triggerTime_) return std::nullopt;
    if (global_) throw std::invalid_argument("--global goes with clusters by x, y and z, not by pad and time");
    const Readout readout{static_cast<float>(drift_.value_or(0)), continuous_,
                          static_cast<std::uint32_t>(frameBins_.value_or(0)),
                          static_cast<float>(triggerTime_.value_or(0))};
    if (const auto fault = findFault(Readout{readout.driftVelocity}, detector)) {
      throw std::invalid_argument("--drift: " + *fault);
    }
    return readout;
  }

  [[nodiscard]] std::string details() const override {
    return R"(A table may have its columns in any order and letter case, among others, with spaces for underscores.
Fields may be quoted, and have commas, semicolons, tabs, | or blanks between them. Numbers have a
decimal point or a decimal comma, but not both in one file. The text is UTF-8, with any line ends, up to
1,000 lines above the header, empty rows, and comments that start with '# '. Events may come in any
order, with their lines mixed.

A whole number whose exponent hides its last digits, such as 1.23457E+11, is refused, since it would
merge events. So are a line of over 1 MiB, and a gzipped file that expands to over 16 MiB and 200 times
its size. A column bz must agree with --bz within 0.2%. After any error, no output is written. Past 16
MiB a table waits in TMPDIR, at 16 to 20 bytes a cluster and 24 more with truth.

--o2-dump reads the folders of O2's standalone benchmark. The field and the frames' length come from
settings.dump, for which --bz and --continuous stand in. Run 3 events need --detector alice-run3. Native
clusters need --drift, and are preferred if it is given. The folder's truth, raw and compressed
clusters, and field map are passed over.)";
  }

  void run() override {
    if (truth_.empty() != particles_.empty()) throw std::invalid_argument("--truth and --particles go together");
    if (clusters_.empty() == o2Dump_.empty()) throw std::invalid_argument("give either a CSV file or --o2-dump");
    if (!o2Dump_.empty()) {
      if (!truth_.empty()) throw std::invalid_argument("--truth goes with a CSV file, not with --o2-dump");
      if (global_) throw std::invalid_argument("--global goes with a CSV file, not with --o2-dump");
      const Config config = config_.load();
      return importO2Dump(o2Dump_, bz_, config, output_, givenReadout(config.detector));
    }
    if (frameBins_ && !continuous_) throw std::invalid_argument("--frame-bins goes with --continuous");
    if (!bz_) throw std::invalid_argument("--bz is required for CSV");
    if (std::ranges::count(std::array{clusters_, truth_, particles_}, "-") > 1) {
      throw std::invalid_argument("only one table can come on standard input");
    }
    for (const std::string& input : {clusters_, truth_, particles_}) {
      checkDistinctFiles(input == "-" ? "/dev/stdin" : input, output_);
    }
    const Config config = config_.load();
    const auto bz = static_cast<float>(*bz_);
    const std::optional<Readout> readout = givenReadout(config.detector);
    TableImport tables(config.detector);
    readout ? tables.readPads(clusters_, bz, *readout) : tables.readClusters(clusters_, bz, global_);
    if (!truth_.empty()) tables.readTruth(truth_, particles_);

    InputWriter writer(output_, "import", config, randomId());
    const std::set<std::uint64_t> numbers = tables.numbers();
    Progress progress("written");
    std::uint64_t written = 0;
    for (const std::uint64_t number : numbers) {
      const Truth truth = tables.truth(number);
      const Truth* const givenTruth = truth_.empty() ? nullptr : &truth;
      if (readout) {
        const PadEvent event = tables.pads(number);
        writer.write(number, bz, event.withLength(*readout), event.blocks(), givenTruth);
      } else {
        writer.write(number, bz, toBlocks(tables.slices(number)), givenTruth);
      }
      ++written;
      progress.show(written, static_cast<double>(written) / static_cast<double>(numbers.size()));
    }
    progress.clear();
    writer.finish();
  }

  std::string clusters_;
  std::string o2Dump_;
  std::optional<double> bz_;
  std::string output_;
  std::string truth_;
  std::string particles_;
  bool global_ = false;
  ConfigOption config_;
  std::optional<double> drift_;
  bool continuous_ = false;
  std::optional<int> frameBins_;
  std::optional<double> triggerTime_;
};

const Registration kImport("import", "Make a recording from CSV or O2 events",
                           "tpctrack import clusters.csv --bz 0.5 -o events.tpc", makeCommand<Import>);

}  // namespace
}  // namespace tpctrack
