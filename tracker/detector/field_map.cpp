#include "tracker/detector/field_map.hpp"

#include <algorithm>
#include <cmath>

namespace tpctrack {

GridPlace GridAxis::locate(double value) const {
  const double at = std::clamp((value - first) / (last - first), 0.0, 1.0) * (count - 1);
  const int below = std::min(static_cast<int>(at), count - 2);
  return {below, at - below};
}

FieldMap::Value FieldMap::at(double radius, double alongZ) const {
  if (empty()) return {0, 1};
  const GridPlace i = r.locate(radius);
  const GridPlace j = z.locate(alongZ);
  const auto interpolate = [&](const std::vector<float>& values) {
    const auto inZ = [&](int first) { return std::lerp(double{values[first]}, double{values[first + 1]}, j.weight); };
    return std::lerp(inZ(i.below * z.count + j.below), inZ((i.below + 1) * z.count + j.below), i.weight);
  };
  return {interpolate(br) * (radius < r.first ? radius / r.first : 1), interpolate(bz)};
}

}  // namespace tpctrack
