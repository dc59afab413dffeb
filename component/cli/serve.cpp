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

  [[nodiscard]] std::string details() const override {
    return R"(Options override the [daemon] table of the configuration. The daemon stops reading when every tracker is
busy and has an event or 4 MiB waiting, or at max_queued_bytes. While more than four events wait for
each tracker, results leave in batches up to 25 ms apart. For events in shared memory, those figures are
16 MiB and 100 ms.

SIGTERM or SIGINT starts a drain. It ends when the consumers have acknowledged everything, when one is
absent and senders keep every event, after drain_timeout_seconds, or at a second signal. The exit status
is 1 if that loses a simple sender's events. SIGHUP is only logged. --publish has these topics:

  summaries  Each event's summary alone.
  tracks     Its tracks too.
  results    What the main output carries.
  input      With --publish-input, the clusters.

With --join, sources dial --input, under the host's name if that is 0.0.0.0. An event that is set aside
is written untracked to set-aside-TENURE.tpc, and its result names the file and the host.)";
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
