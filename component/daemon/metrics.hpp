// A relay's metrics. Their help texts make docs/reference/metrics.md.
#pragma once

#include <memory>
#include <string>

#include "component/daemon/event_tracker.hpp"
#include "component/daemon/input_log.hpp"
#include "tpctrack/v1/control.pb.h"

namespace tpctrack {

/// What a scrape shows beyond v1::Status. Totals run from the relay's start.
struct RelayCounts {
  InputCounts input;
  std::uint64_t receivedBytes = 0;
  std::uint64_t acknowledgedEvents = 0;
  std::uint64_t resends = 0;
  std::uint64_t refusedConnections = 0;
  std::uint64_t reloads = 0;
  std::uint64_t refusedReloads = 0;
  double backPressureSeconds = 0;
  std::size_t buildingBytes = 0;
  std::size_t trackingBytes = 0;
  std::size_t outputBytes = 0;
  bool consumersConnected = false;
};

class Metrics {
 public:
  Metrics();
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  /// For the result of an event.
  void count(const Result& result);
  /// In Prometheus's text format.
  std::string scrape(const v1::Status& status, const RelayCounts& counts, const DaemonConfig& config);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack
