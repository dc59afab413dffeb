// `tpctrack record`: the end of a chain.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "component/network/key_files.hpp"

namespace tpctrack {

struct RecordOptions {
  std::string path;
  std::string endpoint;
  /// Subscribe to this topic of a published output, in place of being a consumer.
  std::optional<std::string> topic;
  KeyFiles keys;
  /// Go on after all runs have ended, until a signal.
  bool follow = false;
  /// What to do with a file that already holds events. With neither, it is refused.
  bool append = false;
  bool overwrite = false;
  /// Acknowledge once the system has the bytes, without waiting for the disk.
  bool noSync = false;
  bool compress = false;
  /// With either, `path` only names a series of files.
  bool rotateRuns = false;
  std::optional<std::uint64_t> rotateBytes;
  /// Whether it asks for results by handles.
  bool sharedMemory = false;
};

/// Writes each event once, and acknowledges it once it is written.
void record(const RecordOptions& options);

}  // namespace tpctrack
