// The detector as the configuration describes it. Units are cm and GeV.
#pragma once

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tracker/detector/distortion_map.hpp"
#include "tracker/detector/field_map.hpp"

namespace tpctrack {

inline constexpr int kMaxRows = 255;
inline constexpr int kMaxSlicesPerSide = 32;
inline constexpr int kMaxCylinders = 32;

/// sigma^2 = c[0] + c[1] L + (c[2] + c[3] L) t^2 in cm^2, for the drift length L and the track's slope t to the row.
using Resolution = std::array<float, 4>;

enum class RowShape {
  /// A row is a plane of constant x in its slice's frame.
  kFlat,
  /// A row is an arc about the z axis. Its resolution in y is along the arc, and slopes are taken against the radius.
  kCircular,
};

struct PadRow {
  /// Of a circular row, its radius.
  float x = 0;
  int pads = 0;
  float padWidth = 0;
  float padLength = 0;
  Resolution resolutionY{};
  Resolution resolutionZ{};
};

/// A thin layer of material about the z axis, between the beam and the gas.
struct Cylinder {
  float radius = 0;
  /// In radiation lengths.
  float thickness = 0;
  /// GeV that a minimum-ionising particle loses in it at right angles.
  float energyLoss = 0;
};

/// Rows firstRow to lastRow, inclusive, of one slice give no clusters.
struct DeadRows {
  int slice = 0;
  int firstRow = 0;
  int lastRow = 0;
};

/// What changes from run to run. Side 0 reads z > 0.
struct Conditions {
  std::vector<DeadRows> deadRows;
  /// A cluster's distance from its side's pad plane is multiplied by driftScale; zOffset is then added to its z.
  std::array<float, 2> driftScale{1, 1};
  std::array<float, 2> zOffset{0, 0};
  /// The beam line's global x and y.
  std::array<float, 2> beam{0, 0};
};

/// Slices 0 to slicesPerSide - 1 read z > 0; the rest, if it has two sides, read z < 0.
struct Detector {
  std::string name;
  int slicesPerSide = 0;
  float driftLength = 0;
  /// A crossing closer than this to a slice's edge leaves no cluster.
  float edgeWidth = 0;
  float gasRadiationLength = 0;
  /// GeV per cm, of a minimum-ionising particle.
  float gasEnergyLoss = 0;
  /// By rising x.
  std::vector<PadRow> rows;
  Conditions conditions;

  int sides = 2;
  /// Degrees: the global azimuth at which slice 0 starts.
  float firstSliceAngle = 0;
  RowShape rowShape = RowShape::kFlat;
  /// In pad widths. A cluster that comes without flags is taken to be at an edge this near to its row's active end.
  float edgeZone = 0.75F;
  /// The most probable charge per cm of a minimum-ionising particle, in the input's unit. 0 takes all for pions.
  float mipCharge = 0;
  /// Where the gas starts. Inside it are the cylinders, with air between them. 0 takes the gas to reach the beam.
  float gasRadius = 0;
  /// By rising radius.
  std::vector<Cylinder> cylinders{};
  FieldMap fieldMap{};
  /// For the events that bring none of their own. Null for none.
  std::shared_ptr<const DistortionMap> distortions{};

  [[nodiscard]] int sliceCount() const { return sides * slicesPerSide; }
  /// The largest distance from the z axis at which a cluster can lie.
  [[nodiscard]] double outerRadius() const;
  /// The largest |y| of a row within its slice, and the largest at which a crossing leaves a cluster.
  [[nodiscard]] double halfWidth(const PadRow& row) const;
  [[nodiscard]] double activeHalfWidth(const PadRow& row) const;
  /// The angle, in radians, by which a slice's frame is rotated from the global one.
  [[nodiscard]] double sliceAngle(int slice) const;
};

/// Says where the value lies, so that the reader of a file can give its line.
struct DetectorFault : std::invalid_argument {
  struct Place {
    /// As the configuration spells it.
    const char* key;
    /// For a key of a row, that row's index in `rows`; for "conditions.dead_rows", the index in `deadRows`;
    /// for "detector.cylinders", the index in `cylinders`.
    int index = -1;
  };
  DetectorFault(const std::string& message, Place at) : std::invalid_argument(message), place(at) {}
  Place place;
};

/// Throws DetectorFault for a detector that the tracker cannot work with.
void checkDetector(const Detector& detector);

}  // namespace tpctrack
