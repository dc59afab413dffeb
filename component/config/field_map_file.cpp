#include "component/config/field_map_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "component/config/config.hpp"
#include "component/config/grid_table.hpp"

namespace tpctrack {
namespace {

GridTable readTable(const std::string& path) {
  try {
    const GridLayout layout{{"r", "z"}, {"br", "bz"}, 3, kMaxFieldMapPoints};
    return placeOnGrid(path, layout, readGridRows(path, layout));
  } catch (const std::runtime_error& error) {
    throw ConfigError(error.what());
  }
}

}  // namespace

FieldMap readFieldMap(const std::string& path, Detector detector) {
  const GridTable table = readTable(path);
  const FieldMap& map = detector.fieldMap = {table.axes[0], table.axes[1], table.values[0], table.values[1]};
  try {
    checkDetector(detector);
  } catch (const DetectorFault& fault) {
    const bool endsEarly = map.r.last < detector.rows.back().x || map.z.last < detector.driftLength;
    throw ConfigError(fmt::format("{}:{}: {}; lengths are in cm", path,
                                  endsEarly ? table.lines.back() : table.lines.front(), fault.what()));
  }
  return map;
}

std::optional<std::string> doubtFieldMap(const FieldMap& map) {
  if (std::ranges::any_of(map.bz, [](float share) { return std::abs(share - 1) < 0.1F; })) return std::nullopt;
  return fmt::format(
      "bz is nowhere near 1, and {:g} at the centre; br and bz are taken as shares of each event's Bz, so "
      "divide a map in tesla by its nominal field",
      map.at(0, 0).bz);
}

}  // namespace tpctrack
