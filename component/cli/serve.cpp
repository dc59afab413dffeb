#include "component/daemon/serve.hpp"
#include "component/cli/pipeline_arguments.hpp"
#include "component/cli/relay_arguments.hpp"
#include "component/farm/farm_worker.hpp"

namespace tpctrack {
namespace {

class Serve : public Command {
  void declare(Arguments& arguments) override {
    relay_.declare(arguments);
    pool_.declare(arguments);
    results_.declare(arguments);
    arguments.option("--join", &farm_.scheduler, "Work for this scheduler, whose recorders get the results")
        .valueName("ENDPOINT");
    arguments.option("--set-aside", &farm_.setAside, "With --join, names the recordings of events that are set aside")
        .valueName("FILE");
  }

  void run() override {
    relay_.log.apply();
    const ConfigSource source = [this] { return relay_.overlay(results_.overlay(pool_.load())); };
    farm_.scheduler.empty() ? serve(source) : serveFarm(source, farm_);
  }

  RelayArguments relay_;
  PoolArguments pool_;
  ResultArguments results_;
  JoinOptions farm_;
};

const Registration kServe("serve", "Run the daemon: cluster blocks in, tracks out",
                          "tpctrack serve --input tcp://127.0.0.1:5555 --output tcp://127.0.0.1:5556 --http "
                          "127.0.0.1:9555",
                          makeCommand<Serve>);

}  // namespace
}  // namespace tpctrack
