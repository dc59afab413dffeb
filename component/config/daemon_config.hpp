// The daemon's settings. config/daemon.toml holds their values, units and reasons.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "component/config/config_field.hpp"

namespace tpctrack {

inline constexpr int kMaxThreads = 1024;
inline constexpr int kMaxEventsInFlight = 256;

struct DaemonConfig {
  std::string backend;
  int threads = 0;
  int eventsInFlight = 0;
  bool pinThreads = false;
  bool keepClusters = false;
  bool keepTruth = false;

  std::string input;
  std::string inputSocket;
  std::string output;
  std::string outputSocket;
  std::string http;

  std::int64_t maxQueuedBytes = 0;
  std::int64_t maxOpenBytes = 0;
  int maxOpenEvents = 0;

  double eventTimeoutSeconds = 0;
  double consumerTimeoutSeconds = 0;
  double drainTimeoutSeconds = 0;

  /// As TrackerOptions::firstProcessor, for each of the trackers that work side by side.
  [[nodiscard]] int firstProcessor(int tracker) const { return pinThreads ? tracker * threads : -1; }
};

/// Every field of `daemon`, which the result points into. Keys lie below the [daemon] table.
std::vector<ConfigField> daemonFields(DaemonConfig& daemon);

}  // namespace tpctrack
