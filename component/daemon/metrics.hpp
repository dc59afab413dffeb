// The daemon's metrics, as docs/operations.md lists them.
#pragma once

#include <memory>
#include <string>

#include "component/daemon/state.hpp"
#include "component/pipeline/pipeline.hpp"

namespace tpctrack {

/// What the daemon knows at the time of a scrape. Totals run from its start.
struct DaemonStatus {
  DaemonState state = DaemonState::kStarting;
  InputCounts input;
  std::uint64_t receivedBytes = 0;
  std::uint64_t acknowledgedEvents = 0;
  std::uint64_t resends = 0;
  double backPressureSeconds = 0;
  std::size_t openEvents = 0;
  std::size_t pendingEvents = 0;
  std::size_t buildingBytes = 0;
  std::size_t trackingBytes = 0;
  std::size_t outputBytes = 0;
  std::size_t senders = 0;
  bool consumerConnected = false;
};

class Metrics {
 public:
  Metrics(const std::string& backend, std::uint64_t settingsHash);
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  /// For the result of an event.
  void count(const Result& result);
  /// In Prometheus's text format.
  std::string scrape(const DaemonStatus& status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack
