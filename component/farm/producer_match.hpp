// Whether a worker's results are those that its dispatcher or scheduler stands for.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "tpctrack/v1/run.pb.h"

namespace tpctrack {

/// A farm gets a worker's results from its main output alone.
inline const std::string& mainOptionsOf(const v1::Producer& producer) {
  return producer.main_output_options().empty() ? producer.result_options() : producer.main_output_options();
}

/// For people, or else empty. `asker` is "dispatcher" or "scheduler".
inline std::string findDifference(const v1::Producer& worker, std::uint64_t settingsHash,
                                  const std::string& resultOptions, std::string_view asker) {
  if (worker.settings_hash() != settingsHash) {
    return fmt::format("its settings hash is {:016x}, and the {}'s is {:016x}", worker.settings_hash(), asker,
                       settingsHash);
  }
  if (mainOptionsOf(worker) == resultOptions) return "";
  return fmt::format("{} has '{}', and the {} needs '{}'",
                     worker.main_output_options().empty() ? "it" : "its main output", mainOptionsOf(worker), asker,
                     resultOptions);
}

}  // namespace tpctrack
