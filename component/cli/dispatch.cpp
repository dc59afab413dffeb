#include "component/cli/config_option.hpp"
#include "component/dispatch/dispatcher.hpp"

namespace tpctrack {
namespace {

class Dispatch : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("--workers", &options_.workers, "NAME INPUT OUTPUT on each line; it may change at any time")
        .valueName("FILE")
        .required();
    arguments.option("--input", &input_, "Where senders connect").valueName("ENDPOINT");
    arguments.option("--output", &output_, "Where the consumer connects").valueName("ENDPOINT");
    arguments.option("--http", &http_, "Where /metrics is served, or off").valueName("HOST:PORT");
    arguments.option("--worker-timeout", &options_.workerTimeout, "A worker with no result for this long has hung")
        .valueName("SECONDS")
        .range(0.1, 86400);
    arguments.option("--worker-events", &options_.workerEvents, "Events that a worker has at once; more if small")
        .valueName("N")
        .range(1, 1024);
    arguments.option("--attempts", &options_.attempts, "Workers that an event may lose before it is set aside")
        .valueName("N")
        .range(2, 100);
    arguments.option("--set-aside", &options_.setAside, "The recording for such events").valueName("FILE");
    config_.declare(arguments);
  }

  void run() override {
    Config config = config_.load();
    if (input_) config.daemon.input = *input_;
    if (output_) config.daemon.output = *output_;
    if (http_) config.daemon.http = *http_;
    dispatch(config, options_);
  }

  DispatchOptions options_;
  std::optional<std::string> input_;
  std::optional<std::string> output_;
  std::optional<std::string> http_;
  ConfigOption config_;
};

const Registration kDispatch("dispatch", "Share events among daemons, and lose none when one fails",
                             "tpctrack dispatch --workers workers.txt", makeCommand<Dispatch>);

}  // namespace
}  // namespace tpctrack
