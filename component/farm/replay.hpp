// `tpctrack replay`: the head of a chain.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "component/network/key_files.hpp"

namespace tpctrack {

struct ReplayOptions {
  std::vector<std::string> paths;
  /// Of the event numbers in the files, inclusive.
  std::uint64_t first = 0;
  std::optional<std::uint64_t> last;
  /// Each gets every event.
  std::vector<std::string> endpoints;
  KeyFiles keys;
  /// Events a second, or a multiple of the pace of their timestamps. With neither, as fast as the chain takes them.
  std::optional<double> rate;
  std::optional<double> pace;
  std::uint64_t passes = 1;
  /// Seconds. Once all events are safe, how long the receiver may answer without acknowledging the end of the run.
  double endTimeout = 10;
  /// A ConditionsFile, which goes by the event numbers in the files.
  std::optional<std::string> conditions;
  /// The endpoint is a scheduler's, and events go straight to its workers.
  bool direct = false;
  /// Whether events go by handles to receivers that take those.
  bool sharedMemory = false;
};

/// Returns once every event that it sent is acknowledged. Throws if a signal stops it before that, or the file is bad.
void replay(const ReplayOptions& options);

}  // namespace tpctrack
