// The metrics that a dispatcher has beyond the daemon's, as docs/farm.md lists them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tpctrack {

struct WorkerStatus {
  std::string name;
  std::string state;
  std::size_t events = 0;
  std::uint64_t results = 0;
};

struct FarmStatus {
  std::vector<WorkerStatus> workers;
  std::size_t waiting = 0;
  std::uint64_t losses = 0;
  std::uint64_t reassigned = 0;
  std::uint64_t setAside = 0;
};

/// In Prometheus's text format.
std::string scrapeFarm(const FarmStatus& status);

}  // namespace tpctrack
