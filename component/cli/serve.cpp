#include "component/daemon/serve.hpp"
#include "component/cli/pipeline_arguments.hpp"
#include "component/cli/relay_arguments.hpp"

namespace tpctrack {
namespace {

class Serve : public Command {
  void declare(Arguments& arguments) override {
    relay_.declare(arguments);
    pool_.declare(arguments);
    results_.declare(arguments);
  }

  void run() override {
    relay_.log.apply();
    serve([this] { return relay_.overlay(results_.overlay(pool_.load())); });
  }

  RelayArguments relay_;
  PoolArguments pool_;
  ResultArguments results_;
};

const Registration kServe("serve", "Run the daemon: cluster blocks in, tracks out",
                          "tpctrack serve --input tcp://127.0.0.1:5555 --output tcp://127.0.0.1:5556 --http "
                          "127.0.0.1:9555",
                          makeCommand<Serve>);

}  // namespace
}  // namespace tpctrack
