#include "component/cli/config_option.hpp"
#include "component/cli/pipeline_arguments.hpp"
#include "component/cli/relay_arguments.hpp"
#include "component/farm/dispatcher.hpp"
#include "component/farm/scheduler.hpp"

namespace tpctrack {
namespace {

class Dispatch : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("--workers", &options_.workers, "NAME INPUT OUTPUT on each line; it may change at any time")
        .valueName("FILE");
    relay_.declare(arguments);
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
    results_.declare(arguments);
    arguments.flag("--direct", &direct_, "Only schedule: workers join, and events and results pass this program by");
    arguments.option("--recorders", &recorders_, "With --direct, where the recorders listen").valueName("ENDPOINT");
  }

  void run() override {
    relay_.log.apply();
    const ConfigSource source = [this] { return relay_.overlay(results_.overlay(config_.load())); };
    if (direct_) {
      if (!options_.workers.empty())
        throw std::invalid_argument("--direct takes no --workers; they join by 'serve --join'");
      return schedule(source, options_, recorders_);
    }
    if (options_.workers.empty()) throw std::invalid_argument("--workers is required, or else --direct");
    if (!recorders_.empty()) throw std::invalid_argument("--recorders needs --direct");
    dispatch(source, options_);
  }

  DispatchOptions options_;
  RelayArguments relay_;
  ResultArguments results_;
  ConfigOption config_;
  bool direct_ = false;
  std::vector<std::string> recorders_;
};

const Registration kDispatch("dispatch", "Share events among daemons, and lose none when one fails",
                             "tpctrack dispatch --workers workers.txt", makeCommand<Dispatch>);

}  // namespace
}  // namespace tpctrack
