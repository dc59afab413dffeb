// Whether a triggered event's drift velocity and trigger time put its pad clusters inside the detector.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "tracker/records/pad_clusters.hpp"

namespace tpctrack {

/// As for clusters by x, y and z, from a sample. A time frame's clusters have no z, so none of them is misplaced. The
/// blocks and the readout must have no fault.
std::optional<std::string> findMisplacement(std::span<const PadBlock> blocks, const Readout& readout,
                                            const Detector& detector);

}  // namespace tpctrack
