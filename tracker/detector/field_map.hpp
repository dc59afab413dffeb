// A field that is the same at every azimuth, as users give it: on a regular grid in r and z, in cm.
#pragma once

#include <vector>

namespace tpctrack {

struct GridPlace {
  int below;
  /// Of the point above.
  double weight;
};

/// `count` points, evenly spaced from `first` to `last`.
struct GridAxis {
  float first = 0;
  float last = 0;
  int count = 0;

  /// Outside the axis, at its nearer end.
  [[nodiscard]] GridPlace locate(double value) const;

  bool operator==(const GridAxis&) const = default;
};

/// Empty for a field that is uniform along z.
struct FieldMap {
  struct Value {
    double br;
    double bz;
  };

  GridAxis r;
  GridAxis z;
  /// As shares of an event's Bz. The point (i of r, j of z) is at i * z.count + j.
  std::vector<float> br;
  std::vector<float> bz;

  [[nodiscard]] bool empty() const { return bz.empty(); }
  /// By linear interpolation. Outside the grid it is that of the nearest point, but br falls to 0 at the axis.
  [[nodiscard]] Value at(double radius, double alongZ) const;

  bool operator==(const FieldMap&) const = default;
};

}  // namespace tpctrack
