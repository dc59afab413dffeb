// The options that `reco`, `serve` and `bench` share. They override the configuration.
#pragma once

#include "component/cli/command.hpp"
#include "component/config/config.hpp"

namespace tpctrack {

/// Which trackers run, and where.
class PoolArguments {
 public:
  void declare(Arguments& arguments) {
    arguments.option("--config", &file_, "TOML that overrides the built-in configuration").valueName("FILE");
    arguments.option("--backend", &backend_, "auto, or one that 'tpctrack backends' lists").valueName("NAME");
    arguments.option("--threads", &threads_, "Threads that share the work of one event")
        .valueName("N")
        .range(1, kMaxThreads);
    arguments.option("--events-in-flight", &eventsInFlight_, "Events tracked at once, each with its own threads")
        .valueName("N")
        .range(1, kMaxEventsInFlight);
    arguments.flag("--pin-threads", &pinThreads_, "Keep each tracking thread on a processor of its own");
  }

  [[nodiscard]] Config load() const {
    Config config = loadConfig(file_);
    DaemonConfig& daemon = config.daemon;
    daemon.backend = backend_.value_or(daemon.backend);
    daemon.threads = threads_.value_or(daemon.threads);
    daemon.eventsInFlight = eventsInFlight_.value_or(daemon.eventsInFlight);
    daemon.pinThreads = daemon.pinThreads || pinThreads_;
    return config;
  }

 private:
  std::optional<std::string> file_;
  std::optional<std::string> backend_;
  std::optional<int> threads_;
  std::optional<int> eventsInFlight_;
  bool pinThreads_ = false;
};

/// Those, and what the results carry.
class PipelineArguments {
 public:
  void declare(Arguments& arguments) {
    pool_.declare(arguments);
    arguments.flag("--keep-clusters", &keepClusters_, "Put each event's clusters into its result");
    arguments.flag("--keep-truth", &keepTruth_, "Put each simulated event's truth into its result");
  }

  [[nodiscard]] Config load() const {
    Config config = pool_.load();
    config.daemon.keepClusters = config.daemon.keepClusters || keepClusters_;
    config.daemon.keepTruth = config.daemon.keepTruth || keepTruth_;
    return config;
  }

 private:
  PoolArguments pool_;
  bool keepClusters_ = false;
  bool keepTruth_ = false;
};

}  // namespace tpctrack
