// Reads a map from CSV: values on a regular grid of any number of axes, with the rows in any order.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tracker/detector/field_map.hpp"

namespace tpctrack {

struct GridLayout {
  /// The names of the columns.
  std::vector<std::string> axes;
  std::vector<std::string> values;
  float maxMagnitude = 0;
  std::size_t maxPoints = 0;
  /// The axis that may have a single point, if any.
  std::string optionalAxis = {};
};

/// A table's rows, column by column in the order of its layout.
struct GridRows {
  std::vector<std::vector<float>> coordinates;
  std::vector<std::vector<float>> values;
  std::vector<std::uint64_t> lines;
};

/// Points are in the order of the axes, with the last one running fastest.
struct GridTable {
  /// Each but the optional one has at least two points.
  std::vector<GridAxis> axes;
  /// For each value column, a number for each point.
  std::vector<std::vector<float>> values;
  /// For each point, its line in the file.
  std::vector<std::uint64_t> lines;
};

/// Gives at least one row. Both functions throw std::runtime_error with the file, line and cause.
GridRows readGridRows(const std::string& path, const GridLayout& layout);
GridTable placeOnGrid(const std::string& path, const GridLayout& layout, const GridRows& rows);

}  // namespace tpctrack
