#include "component/cli/conditions_option.hpp"
#include "component/cli/pipeline_arguments.hpp"
#include "component/cli/stored_detector_option.hpp"
#include "component/daemon/reconstruct.hpp"

namespace tpctrack {
namespace {

class Reco : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("events", &input_, "A recording of clusters");
    arguments.option("-o,--output", &output_, "The recording of results to write").valueName("FILE").required();
    arguments.flag("--compress", &compress_, "Store each result with zstd");
    pool_.declare(arguments);
    storedDetector_.declare(arguments);
    results_.declare(arguments);
    declareConditions(arguments, conditions_);
  }

  [[nodiscard]] std::string details() const override {
    return R"(Each run is tracked with the detector that it stores, and events leave in the file's order. If any input
is damaged, refused or repeated, or cannot be tracked, it writes the rest, with the events flagged, and
exits with status 1. With --keep-clusters and --keep-truth it so gives a sound copy of what is left of a
damaged file.)";
  }

  void run() override {
    ConfigChoice choice = storedDetector_.choice(pool_.config());
    choice.finish = [this](Config& config) {
      config = results_.overlay(pool_.overlay(config));
      config.daemon.moreOutputs.clear();
      checkForTracking(config);
    };
    reconstruct(input_, output_, choice, compress_, conditions_);
  }

  std::string input_;
  std::string output_;
  bool compress_ = false;
  std::optional<std::string> conditions_;
  PoolArguments pool_;
  StoredDetectorOption storedDetector_;
  ResultArguments results_;
};

const Registration kReco("reco", "Track a recording as the daemon would, without sockets",
                         "tpctrack reco events.tpc -o tracks.tpc --threads 2", makeCommand<Reco>);

}  // namespace
}  // namespace tpctrack
