// Whether a distortion map can be of a detector.
#pragma once

#include <optional>
#include <string>

#include "tracker/detector/detector.hpp"

namespace tpctrack {

/// Says so if the map lacks a side of the detector, or much of its gas.
std::optional<std::string> findMisfit(const DistortionMap& map, const Detector& detector);

}  // namespace tpctrack
