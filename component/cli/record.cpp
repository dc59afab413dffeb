#include "component/farm/record.hpp"

#include "component/cli/stream_arguments.hpp"

namespace tpctrack {
namespace {

class Record : public Command {
  void declare(Arguments& arguments) override {
    arguments.option("--from", &options_.endpoint, "The daemon's output").valueName("ENDPOINT").required();
    arguments.option("-o,--output", &options_.path, "The recording to write").valueName("FILE").required();
    arguments.option("--topic", &options_.topic, "Subscribe to this topic of a published output, which may lose events")
        .valueName("NAME");
    arguments.flag("--follow", &options_.follow, "Go on after all runs have ended, until SIGTERM or Ctrl-C");
    arguments.flag("--append", &options_.append, "Add to the file's events, even if it was cut off");
    arguments.flag("--overwrite", &options_.overwrite, "Drop the file's events");
    arguments.flag("--no-sync", &options_.noSync, "Acknowledge without waiting for the disk");
    arguments.flag("--compress", &options_.compress, "Store each event with zstd");
    arguments.flag("--rotate-runs", &options_.rotateRuns, "Write a numbered series, with a new file for each run");
    arguments.option("--rotate-bytes", &options_.rotateBytes, "Write a numbered series, with files of about this size")
        .valueName("N")
        .range(1, 1e18);
    declareKeys(arguments, options_.keys);
    log_.declare(arguments);
    arguments.flag("--shared-memory", &options_.sharedMemory, "Ask for results by handles, of a daemon on this node");
  }

  [[nodiscard]] std::string details() const override {
    return R"(It writes each event once, and acknowledges it when the disk has it. It ends when a sender has ended its
last run and no other is open. A file that holds data is refused without --append or --overwrite, as is
one that another recorder is writing. With --no-sync, events are safe if the recorder dies, but not if
its machine does.

With -o tracks.tpc, a series is tracks-000001-run7.tpc and so on, and each file can be read alone.
--rotate-runs keeps up to 16 files open. After a crash, --append finishes the open files and begins a
new one. It looks for those, and for duplicates, in the newest 1 GiB of files, so leave that much in
place when you move files away.)";
  }

  void run() override {
    log_.apply();
    record(options_);
  }

  RecordOptions options_;
  LogArguments log_;
};

const Registration kRecord("record", "Write a daemon's output to a recording, until its runs end",
                           "tpctrack record --from tcp://127.0.0.1:5556 -o tracks.tpc", makeCommand<Record>);

}  // namespace
}  // namespace tpctrack
