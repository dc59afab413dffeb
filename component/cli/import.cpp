#include <stdexcept>

#include "component/cli/config_option.hpp"
#include "component/files/input_writer.hpp"
#include "component/o2dump/o2_dump.hpp"
#include "component/recording/writer.hpp"
#include "component/tables/table_import.hpp"

namespace tpctrack {
namespace {

class Import : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("clusters", &clusters_, "CSV with event, slice, row, x, y, z and charge; - is standard input")
        .valueName("");
    arguments.option("--o2-dump", &o2Dump_, "An event folder of ALICE O2, in place of CSV").valueName("DIR");
    arguments.option("--bz", &bz_, "The field in tesla; required for CSV").valueName("T").range(-kMaxField, kMaxField);
    arguments.option("-o,--output", &output_, "The recording to write").valueName("FILE").required();
    arguments.option("--truth", &truth_, "CSV that names each cluster's particles").valueName("FILE");
    arguments.option("--particles", &particles_, "CSV of those particles").valueName("FILE");
    config_.declare(arguments);
  }

  void run() override {
    if (truth_.empty() != particles_.empty()) throw std::invalid_argument("--truth and --particles go together");
    if (clusters_.empty() == o2Dump_.empty()) throw std::invalid_argument("give either a CSV file or --o2-dump");
    if (!o2Dump_.empty()) {
      if (!truth_.empty()) throw std::invalid_argument("--truth goes with a CSV file, not with --o2-dump");
      return importO2Dump(o2Dump_, bz_, config_.load(), output_);
    }
    if (!bz_) throw std::invalid_argument("--bz is required for CSV");
    for (const std::string& input : {clusters_, truth_, particles_}) checkDistinctFiles(input, output_);
    const Config config = config_.load();
    ImportedEvents events = importClusters(clusters_, config.detector);
    if (!truth_.empty()) importTruth(truth_, particles_, config.detector, events);

    InputWriter writer(output_, "import", config, randomId());
    for (auto& [number, event] : events) {
      const std::vector<SliceClusters> slices = event.bySlice(config.detector.sliceCount());
      event.clusters = std::vector<ImportedCluster>();
      writer.write(number, static_cast<float>(*bz_), toBlocks(slices), truth_.empty() ? nullptr : &event.truth);
    }
    writer.finish();
  }

  std::string clusters_;
  std::string o2Dump_;
  std::optional<double> bz_;
  std::string output_;
  std::string truth_;
  std::string particles_;
  ConfigOption config_;
};

const Registration kImport("import", "Make a recording from CSV or O2 events",
                           "tpctrack import clusters.csv --bz 0.5 -o events.tpc", makeCommand<Import>);

}  // namespace
}  // namespace tpctrack
