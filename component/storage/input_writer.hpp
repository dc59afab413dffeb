// Writes a recording of one run of tracker input.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "component/config/config.hpp"
#include "component/validation/truth.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack {

class RecordingWriter;

class InputWriter {
 public:
  /// At 8 to 12 bytes each.
  static constexpr std::uint32_t kClustersPerMessage = 1U << 22U;

  /// `command` and `config` go into the start of the run.
  InputWriter(const std::string& path, const std::string& command, const Config& config, std::uint64_t stream);
  ~InputWriter();
  InputWriter(const InputWriter&) = delete;
  InputWriter& operator=(const InputWriter&) = delete;

  /// `blocks` has one block for each slice. They must have no fault, and it warns if they are
  /// misplaced. `truth` may be null.
  void write(std::uint64_t number, float bz, std::span<const ClusterColumns> blocks, const Truth* truth);
  /// The same, for clusters by pad and time. Past kClustersPerMessage the event is written in parts.
  void write(std::uint64_t number, float bz, const Readout& readout, std::span<const PadBlock> blocks,
             const Truth* truth);
  /// Ends the run and the file, and prints what it holds.
  void finish();

 private:
  void warnIfMisplaced(std::uint64_t number, std::span<const ClusterColumns> blocks);

  std::string path_;
  std::unique_ptr<RecordingWriter> writer_;
  Detector detector_;
  std::uint64_t stream_;
  std::uint64_t events_ = 0;
  std::uint64_t frames_ = 0;
  std::uint64_t clusters_ = 0;
  std::uint64_t misplacedEvents_ = 0;
};

}  // namespace tpctrack
