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

  [[nodiscard]] std::string details() const override {
    return R"(Each line of the list of workers has a name, an input and an output, with blanks, commas or semicolons
between them, and # starts a comment. It may have 1,024 workers and 1 MiB. It is read twice a second, so
replace it with mv; a faulty list is logged and changes nothing. A worker has no other sender or
consumer. It is in one of these states:

  joining  It has yet to answer.
  ready    It gets events.
  silent   It is ready, but has said nothing for 3 seconds.
  paused   Its operator has paused it.
  lost     It has died, hung or been cut off, and has not answered since.
  refused  It differs in the settings hash, role, slices, what its main output carries, input_every,
           incomplete_events, or a limit on clusters or messages. It is asked again every second.

Each event goes to the worker that has the fewest. Keep --worker-events 3 above the workers'
--events-in-flight. A worker may have up to 64 events while they come to less than 1 MiB. Time frames
get --worker-timeout for each 128 MiB. If the file of --set-aside cannot be written, the dispatcher
exits with status 1, and senders keep the event.

With --direct there is no list, output or set-aside file, and the role must be whole. There are 1 to 64
recorders. Keep their list and its order while a run is open, or a repeated result may be written twice.)";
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
