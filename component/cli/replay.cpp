#include "component/farm/replay.hpp"

#include "component/cli/conditions_option.hpp"
#include "component/cli/stream_arguments.hpp"

namespace tpctrack {
namespace {

class Replay : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("events", &options_.paths, "Recordings of clusters, which are sent one after another");
    arguments.option("--to", &options_.endpoints, "The daemon's input; if there are several, each gets every event")
        .valueName("ENDPOINT")
        .required();
    arguments.option("--rate", &options_.rate, "Events a second; without it, as fast as the chain takes them")
        .valueName("HZ")
        .range(1e-6, 1e9);
    arguments.option("--pace", &options_.pace, "Keep to the events' timestamps: 1 is as recorded, 2 twice as fast")
        .valueName("FACTOR")
        .range(1e-6, 1e9);
    arguments.option("--first", &options_.first, "Leave out events with lower numbers").valueName("N");
    arguments.option("--last", &options_.last, "Leave out events with higher numbers").valueName("N");
    arguments.option("--repeat", &options_.passes, "Passes through the files, each with new event numbers")
        .valueName("N")
        .range(1, 1e15);
    arguments
        .option("--end-timeout", &options_.endTimeout,
                "Once every event is acknowledged, how long to wait until the end of the run is")
        .valueName("SECONDS")
        .range(0.1, 1e6);
    declareKeys(arguments, options_.keys);
    log_.declare(arguments);
    declareConditions(arguments, options_.conditions);
    arguments.flag("--direct", &options_.direct, "--to names a scheduler, and events go straight to its workers");
    arguments.flag("--shared-memory", &options_.sharedMemory, "Send events by handles, to the daemons on this node");
  }

  [[nodiscard]] std::string details() const override {
    return R"(It sends its files as one new stream, so events that are replayed twice are recorded twice. It holds up
to 128 MiB unacknowledged, and waits for as long as it takes. --pace leaves out the time between runs,
and needs timestamps, which simulate and import do not give. On a signal it ends the run and waits 3
seconds; the exit status is 1 if events are then unacknowledged.)";
  }

  void run() override {
    log_.apply();
    replay(options_);
  }

  ReplayOptions options_;
  LogArguments log_;
};

const Registration kReplay("replay", "Send a recording to a daemon, until every event is acknowledged",
                           "tpctrack replay events.tpc --to tcp://127.0.0.1:5555 --rate 100 --repeat 10",
                           makeCommand<Replay>);

}  // namespace
}  // namespace tpctrack
