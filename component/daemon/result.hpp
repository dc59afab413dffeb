#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "component/protocol/built_event.hpp"

namespace tpctrack {

/// A result without the parts that some output does not carry.
struct CutResult {
  /// The ResultPart bits that it has.
  unsigned parts = 0;
  Message message;
};

/// A message that leaves the pipeline.
struct Result {
  Message message;
  /// Of an event, as in the message.
  std::optional<v1::Summary> summary;
  /// When the event's first message came.
  std::chrono::steady_clock::time_point opened;
  /// Inside the tracker, on the thread that called it.
  double cpuSeconds = 0;
  /// The summary gives the cause. Unlike a fault of the input, this one may pass if the event is redone.
  bool backendFailed = false;
  /// Those of the summary's that the builder has not seen.
  std::vector<v1::Refusal> lateRefusals;
  std::vector<CutResult> cuts = {};
  /// A tracker gives them here and not in `summary`, where each would cost the relay's thread two cold blocks to free.
  std::vector<StageTime> stages = {};
  /// Another worker's result of the event is recorded, so this one, which may lack parts, goes to no output.
  bool isRedundant = false;

  [[nodiscard]] std::size_t heldBytes() const {
    std::size_t bytes = message.heldBytes();
    for (const CutResult& cut : cuts) bytes += cut.message.bodyBytes();
    return bytes;
  }
};

}  // namespace tpctrack
