#include "component/cli/stream_arguments.hpp"
#include "component/farm/control_client.hpp"

namespace tpctrack {
namespace {

class Ctl : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("action", &options_.action, "What to do before the status is printed")
        .choices({"status", "pause", "resume", "drain", "reload"});
    arguments.option("--to", &options_.endpoint, "The daemon's --control").valueName("ENDPOINT").required();
    arguments.flag("--force", &options_.force, "Reload although a run is open");
    arguments.flag("--json", &options_.json, "Print the status as JSON");
    arguments.option("--timeout", &options_.timeout, "How long to wait for the answer")
        .valueName("SECONDS")
        .range(0.01, 1e6);
    declareKeys(arguments, options_.keys);
  }
  [[nodiscard]] std::string details() const override {
    return R"(  status  Prints the state, settings, open runs, queues, outputs and workers, and who holds the chain
          up.
  pause   Stops reading input. Senders wait, open events do not time out, and whole events are still
          delivered.
  resume  Reads input again.
  drain   Stops the daemon as SIGTERM does, and returns when it has stopped.
  reload  Reads the configuration and its maps again. After any fault the old configuration goes on.

Changing an endpoint, socket type, topic, key file, input_threads, consumer_timeout_seconds or
max_published_* takes a restart.

A reload is refused while a run is open, except on a worker. After a pause, --force finishes the whole
events with the old settings, hands open ones back to their lossless senders, closes any others as
incomplete, and abandons the runs that have no such sender. Even that is refused if the trackers have
hung, or if results fill the queue while events are still being tracked. Without a pause, --force works
only while no event is open or being tracked.

The exit status is 1 for a refusal, a drain that lost events, or no connection in 5 seconds.)";
  }

  void run() override { control(options_); }

  ControlOptions options_;
};

const Registration kCtl("ctl", "Show, pause, resume, drain or reload a daemon or dispatcher",
                        "tpctrack ctl status --to tcp://127.0.0.1:5557", makeCommand<Ctl>);

}  // namespace
}  // namespace tpctrack
