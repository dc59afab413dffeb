// A distortion map's values as messages hold them, and the hash by which messages and configurations name the map.
#pragma once

#include <cstdint>
#include <vector>

#include "tracker/detector/distortion_map.hpp"

namespace tpctrack {

/// dr, drphi and dz of each point.
std::vector<float> valuesOf(const DistortionMap& map);

/// As conditions.proto defines it.
std::uint64_t distortionHash(const DistortionMap& map);

}  // namespace tpctrack
