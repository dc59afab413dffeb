#include "component/protocol/distortion_fit.hpp"

#include <fmt/format.h>

namespace tpctrack {
namespace {

/// Of the gas's extent. A map that gives the middles of its cells stops short of the walls.
constexpr float kUncoveredShare = 0.1F;

std::optional<std::string> findGap(const char* name, const GridAxis& axis, float lowest, float highest) {
  const float slack = kUncoveredShare * (highest - lowest);
  if (axis.first <= lowest + slack && axis.last >= highest - slack) return std::nullopt;
  return fmt::format("{} goes from {:g} to {:g}, but must cover the gas, from {:g} to {:g}; lengths are in cm", name,
                     axis.first, axis.last, lowest, highest);
}

}  // namespace

std::optional<std::string> findMisfit(const DistortionMap& map, const Detector& detector) {
  if (map.axes().sides < detector.sides) return "the map has no points for side -1, but the detector has two sides";
  if (auto gap = findGap("r", map.axes().r, detector.rows.front().x, detector.rows.back().x)) return gap;
  return findGap("|z|", map.axes().height, 0, detector.driftLength);
}

}  // namespace tpctrack
