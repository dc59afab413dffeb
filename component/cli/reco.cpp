#include "component/cli/pipeline_arguments.hpp"
#include "component/pipeline/reconstruct.hpp"

namespace tpctrack {
namespace {

class Reco : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("events", &input_, "A recording of clusters");
    arguments.option("-o,--output", &output_, "The recording of results to write").valueName("FILE").required();
    pipeline_.declare(arguments);
  }
  void run() override { reconstruct(input_, output_, pipeline_.load()); }

  std::string input_;
  std::string output_;
  PipelineArguments pipeline_;
};

const Registration kReco("reco", "Track a recording as the daemon would, without sockets",
                         "tpctrack reco events.tpc -o tracks.tpc --threads 2", makeCommand<Reco>);

}  // namespace
}  // namespace tpctrack
