// `tpctrack dispatch`:  receiver -> intake -> farm of workers -> sender, with acknowledgements going back the other
// way. To senders and the consumer it is a daemon. What it holds, its senders hold too.
#pragma once

#include <string>

#include "component/config/config.hpp"

namespace tpctrack {

struct DispatchOptions {
  /// The file that lists the workers.
  std::string workers;
  std::string setAside = "set-aside.tpc";
  /// Seconds. Well above the time that one core takes for the largest event.
  double workerTimeout = 30;
  /// One being tracked, one waiting, and one each way on the network.
  int workerEvents = 4;
  int attempts = 3;
};

/// Returns once a signal has stopped it. Throws if it cannot start, if it cannot set an event aside, or if stopping
/// lost events.
void dispatch(const Config& config, const DispatchOptions& options);

}  // namespace tpctrack
