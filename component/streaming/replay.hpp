// `tpctrack replay`: the head of a chain.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "component/transport/key_files.hpp"

namespace tpctrack {

struct ReplayOptions {
  std::string path;
  /// Each gets every event.
  std::vector<std::string> endpoints;
  KeyFiles keys;
  /// Events a second; without it, as fast as the chain takes them.
  std::optional<double> rate;
  std::uint64_t passes = 1;
  /// Seconds. Once all events are safe, how long the receiver may answer without acknowledging the end of the run.
  double endTimeout = 10;
};

/// Returns once every event that it sent is acknowledged. Throws if a signal stops it before that, or the file is bad.
void replay(const ReplayOptions& options);

}  // namespace tpctrack
