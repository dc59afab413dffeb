// What reading and writing the configuration share: its keys, and rows grouped into regions.
#pragma once

#include <vector>

#include "component/config/config.hpp"

namespace tpctrack {

/// The single values below [detector].
std::vector<ConfigField> detectorFields(Detector& detector);

/// The values below [tracking].
std::vector<ConfigField> trackingFields(Settings& settings);

/// A run of like rows, padLength apart.
struct Region {
  float firstX = 0;
  float padLength = 0;
  float padWidth = 0;
  std::vector<int> pads;
  Resolution resolutionY{};
  Resolution resolutionZ{};
};

std::vector<PadRow> toRows(const std::vector<Region>& regions);

/// The fewest regions for which toRows gives exactly these rows.
std::vector<Region> toRegions(const std::vector<PadRow>& rows);

}  // namespace tpctrack
