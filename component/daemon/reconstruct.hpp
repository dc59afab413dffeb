// The pipeline between two files.
#pragma once

#include <string>

#include "component/storage/run_configs.hpp"

namespace tpctrack {

/// Tracks every event of `input` into `output`, each run with its own detector, and prints the totals. If the input is
/// damaged or any of it is refused, everything that could be tracked is written before an exception says so.
void reconstruct(const std::string& input, const std::string& output, const ConfigChoice& choice, bool compress,
                 const std::optional<std::string>& conditionsFile = std::nullopt);

}  // namespace tpctrack
