// The metrics that a dispatcher has beyond the daemon's.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tpctrack/v1/control.pb.h"

namespace tpctrack {

struct FarmStatus {
  std::vector<v1::WorkerStatus> workers;
  std::size_t waiting = 0;
  std::uint64_t losses = 0;
  std::uint64_t reassigned = 0;
  std::uint64_t setAside = 0;
};

/// In Prometheus's text format.
std::string scrapeFarm(const FarmStatus& status);

}  // namespace tpctrack
