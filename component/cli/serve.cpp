#include "component/cli/pipeline_arguments.hpp"
#include "component/daemon/daemon.hpp"

namespace tpctrack {
namespace {

class Serve : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("--input", &input_, "Where senders connect").valueName("ENDPOINT");
    arguments.option("--output", &output_, "Where the consumer connects").valueName("ENDPOINT");
    arguments.option("--http", &http_, "Where /metrics is served, or off").valueName("HOST:PORT");
    pipeline_.declare(arguments);
  }

  void run() override {
    Config config = pipeline_.load();
    config.daemon.input = input_.value_or(config.daemon.input);
    config.daemon.output = output_.value_or(config.daemon.output);
    config.daemon.http = http_.value_or(config.daemon.http);
    serve(config);
  }

  std::optional<std::string> input_;
  std::optional<std::string> output_;
  std::optional<std::string> http_;
  PipelineArguments pipeline_;
};

const Registration kServe("serve", "Run the daemon: cluster blocks in, tracks out",
                          "tpctrack serve --input tcp://127.0.0.1:5555 --output tcp://127.0.0.1:5556 --http "
                          "127.0.0.1:9555",
                          makeCommand<Serve>);

}  // namespace
}  // namespace tpctrack
