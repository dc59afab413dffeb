// A distortion map as a user's CSV file.
#pragma once

#include <memory>
#include <string>

#include "tracker/detector/detector.hpp"

namespace tpctrack {

/// The map in `path`, checked against a sound detector if one is given. Throws ConfigError with the line and cause.
std::shared_ptr<const DistortionMap> readDistortionMap(const std::string& path, const Detector* detector = nullptr);

}  // namespace tpctrack
