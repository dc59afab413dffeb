// Recordings to and from the event folders of ALICE O2's standalone benchmark.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "component/config/config.hpp"
#include "tracker/records/pad_clusters.hpp"

namespace tpctrack {

/// Writes `output` only if the whole folder is sound. `bz`, in tesla, stands in for settings that cannot be read,
/// and must agree with those that can. Native clusters need `given`, for its drift velocity; the settings say whether
/// they are of time frames, and how long those are unless `given` does.
void importO2Dump(const std::string& folder, std::optional<double> bz, const Config& config, const std::string& output,
                  const std::optional<Readout>& given = std::nullopt);

/// Refuses a folder that already holds events. `nthRun` counts from 1.
void exportO2Dump(const std::string& recording, std::optional<std::uint64_t> nthRun, const std::string& folder);

}  // namespace tpctrack
