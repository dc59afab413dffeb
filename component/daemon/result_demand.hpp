#pragma once

#include <cstdint>

namespace tpctrack {

/// What the outputs' present readers need, so that the trackers' threads can write each result for them.
struct alignas(std::uint64_t) ResultDemand {
  /// A bit for each of DaemonConfig::outputs() that is going to send it.
  std::uint32_t outputs = 0;
  /// Those of them whose consumer asks for shared memory.
  std::uint32_t sharedOutputs = 0;
};

}  // namespace tpctrack
