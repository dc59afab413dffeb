#include "component/farm/dispatcher.hpp"

#include <fmt/format.h>

#include "component/daemon/relay.hpp"
#include "component/farm/farm.hpp"
#include "component/farm/intake.hpp"
#include "component/farm/set_aside.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

constexpr std::chrono::milliseconds kListInterval(500);

class FarmEngine : public Engine {
 public:
  FarmEngine(const Config& config, const DispatchOptions& options, Loop& loop)
      : options_(options),
        listed_(readWorkerList(options.workers)),
        intake_(
            config, [this](Message message) { passOn(std::move(message)); },
            [this](Job job) { farm_.add(std::move(job)); }),
        farm_({rules(config), static_cast<std::size_t>(options.attempts), options.setAside}) {
    // Workers may be listed later, when a missing key would be only a warning.
    if (config.daemon.keys.any() && config.daemon.keys.serverKey.empty()) {
      throw ConfigError("with --key, dispatch needs --server-key, its workers' public key");
    }
    checkSetAsideFile(options.setAside);
    farm_.setWorkers(listed_);
    loop.watch(farm_.descriptor());
  }

  void announce(const std::string& endpoints) const override {
    logInfo(fmt::format("dispatching: {} workers {}", endpoints, listed_.size()));
  }

  void reconfigure(const Config& config) override {
    intake_.reconfigure(config);
    farm_.setRules(rules(config));
    farm_.renewStarts(
        [this](const Message& start) { return starts_.emplace_back().message = intake_.builder().renew(start); });
  }

  Admission accept(const Incoming& incoming, SenderId sender) override { return intake_.accept(incoming, sender); }

  std::vector<Result> turn(const Turn& turn) override {
    followList(turn.now);
    outputWasFull_ = turn.outputFull;
    std::vector<Result> results = std::exchange(starts_, {});
    for (Result& result : farm_.turn(turn.now, turn.counted, !turn.outputFull)) {
      if (result.summary) intake_.log().logResult(result.message.envelope, *result.summary);
      results.push_back(std::move(result));
    }
    return results;
  }

  bool due(bool outputFull) override { return farm_.due() || (outputWasFull_ && !outputFull); }
  EventBuilder& builder() override { return intake_.builder(); }
  [[nodiscard]] const InputCounts& counts() const override { return intake_.counts(); }
  [[nodiscard]] std::size_t openBytes() const override { return intake_.openBytes(); }
  [[nodiscard]] std::size_t bytes() const override { return farm_.bytes(); }
  [[nodiscard]] bool saturated() const override { return farm_.saturated(); }
  [[nodiscard]] bool idle() const override { return farm_.idle(); }
  [[nodiscard]] bool mayReconfigure() const override { return !farm_.hasBusyWorker(); }
  [[nodiscard]] bool working() const override { return farm_.hasReadyWorker(); }
  [[nodiscard]] std::string unready() const override { return working() ? "" : "no worker is ready"; }
  [[nodiscard]] std::string scrape() const override { return scrapeFarm(farm_.status()); }

  void addStatus(v1::Status& status) const override {
    for (v1::WorkerStatus& worker : farm_.status().workers) *status.add_workers() = std::move(worker);
  }

  void addHoldups(Clock::time_point now, std::vector<v1::Holdup>& holdups) const override {
    farm_.addHoldups(now, holdups);
  }

 private:
  [[nodiscard]] WorkerRules rules(const Config& config) const {
    const v1::Producer& ours = intake_.builder().producer();
    return {ours.settings_hash(), ours.result_options(), Seconds(options_.workerTimeout),
            static_cast<std::size_t>(options_.workerEvents), config.daemon.keys};
  }

  void followList(Clock::time_point now) {
    if (now < nextListing_) return;
    nextListing_ = now + kListInterval;
    try {
      std::vector<WorkerAddress> listed = readWorkerList(options_.workers);
      if (listed != listed_) farm_.setWorkers(listed);
      listed_ = std::move(listed);
      listFault_.clear();
    } catch (const std::exception& error) {
      if (listFault_ != error.what()) logWarning(fmt::format("the workers stay as they are: {}", error.what()));
      listFault_ = error.what();
    }
  }

  void passOn(Message runMessage) {
    if (runMessage.topic() != v1::TOPIC_RUN_START) return farm_.addRunEnd(std::move(runMessage));
    farm_.cancelAbandonment(runMessage.run());
    starts_.emplace_back().message = std::move(runMessage);
  }

  const DispatchOptions& options_;
  std::vector<WorkerAddress> listed_;
  std::string listFault_;
  Clock::time_point nextListing_;
  Intake intake_;
  Farm farm_;
  /// Of runs, since the last turn.
  std::vector<Result> starts_;
  bool outputWasFull_ = false;
};

}  // namespace

void dispatch(const ConfigSource& source, const DispatchOptions& options) {
  Relay(source, [&](const Config& config, Loop& loop) {
    return std::make_unique<FarmEngine>(config, options, loop);
  }).run();
}

}  // namespace tpctrack
