// How far space charge has moved clusters, as users give it: on a regular grid in the global frame, in cm.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tracker/detector/distortion_point.hpp"
#include "tracker/detector/field_map.hpp"

namespace tpctrack {

inline constexpr std::size_t kMaxDistortionPoints = 1U << 21U;

/// It never changes once it is made, so threads may share it.
class DistortionMap {
 public:
  struct Axes {
    /// The first is the side z > 0.
    int sides = 2;
    GridAxis r;
    /// Radians. The points go once round: the one after the last is the first again.
    float firstPhi = 0;
    int phiCount = 0;
    /// From the central electrode toward the side's pads: z on the first side, and -z on the second.
    GridAxis height;

    bool operator==(const Axes&) const = default;
  };

  /// The point (side, i of r, j of phi, k of height) is at ((side * r.count + i) * phiCount + j) * height.count + k.
  /// Throws std::invalid_argument for a grid that is not full, or a value that is out of range.
  DistortionMap(const Axes& axes, std::vector<Distortion> points);

  /// What is to be added to a measured position, by linear interpolation: r becomes r + dr, and phi becomes
  /// phi + drphi / r. Outside the grid it is that of the nearest point.
  [[nodiscard]] Distortion at(int side, double r, double phi, double z) const;

  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] std::span<const Distortion> points() const { return points_; }
  /// No other map of this process has it, but for its copies. It is never 0.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

 private:
  Axes axes_;
  std::vector<Distortion> points_;
  std::uint64_t serial_;
};

}  // namespace tpctrack
