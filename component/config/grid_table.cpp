#include "component/config/grid_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "component/text/csv_reader.hpp"

namespace tpctrack {
namespace {

/// Of a step. Coordinates are often saved rounded, as 3.3, 6.7, 10.
constexpr double kStepTolerance = 0.04;
/// Of an axis's length. Coordinates that a program has summed up differ in their last digits.
constexpr double kSameCoordinate = 1e-5;
constexpr float kMaxCoordinateMagnitude = 1e6F;

[[noreturn]] void failAt(const std::string& path, std::uint64_t line, const std::string& cause) {
  throw std::runtime_error(fmt::format("{}:{}: {}", path, line, cause));
}

/// A coordinate that an axis takes, and the rows that have it.
struct Station {
  double at;
  std::uint64_t firstLine;
  std::size_t rows;
};

class GridBuilder {
 public:
  GridBuilder(const std::string& path, const GridLayout& layout, const GridRows& rows)
      : path_(path), layout_(layout), rows_(rows) {}

  GridTable build() {
    for (std::size_t axis = 0; axis < layout_.axes.size(); ++axis) table_.axes.push_back(findAxis(axis));
    fill();
    return std::move(table_);
  }

 private:
  [[noreturn]] void fail(std::uint64_t line, const std::string& cause) const { failAt(path_, line, cause); }

  [[nodiscard]] std::vector<Station> stationsOf(std::size_t axis) const {
    std::map<double, Station> sorted;
    for (std::size_t row = 0; row < rows_.lines.size(); ++row) {
      const double at = rows_.coordinates[axis][row];
      ++sorted.try_emplace(at, Station{at, rows_.lines[row], 0}).first->second.rows;
    }
    const double same = kSameCoordinate * (sorted.rbegin()->first - sorted.begin()->first);
    std::vector<Station> stations;
    for (const auto& [at, station] : sorted) {
      if (stations.empty() || at - stations.back().at > same) stations.push_back({at, station.firstLine, 0});
      stations.back().rows += station.rows;
    }
    return stations;
  }

  [[nodiscard]] GridAxis findAxis(std::size_t axis) const {
    const std::string& name = layout_.axes[axis];
    const std::vector<Station> stations = stationsOf(axis);
    const GridAxis found{static_cast<float>(stations.front().at) + 0.0F, static_cast<float>(stations.back().at) + 0.0F,
                         static_cast<int>(stations.size())};
    if (stations.size() < 2) {
      if (name == layout_.optionalAxis) return found;
      fail(stations[0].firstLine, fmt::format("every {} is {:g}, but a grid needs at least two", name, stations[0].at));
    }
    std::vector<double> gaps;
    for (std::size_t i = 1; i < stations.size(); ++i) gaps.push_back(stations[i].at - stations[i - 1].at);
    std::ranges::sort(gaps);
    const double usualGap = gaps[gaps.size() / 2];
    for (std::size_t i = 1; i < stations.size(); ++i) {
      const Station& below = stations[i - 1];
      const Station& above = stations[i];
      if (std::abs(above.at - below.at - usualGap) <= kStepTolerance * usualGap) continue;
      // A mistyped coordinate is in fewer rows than its neighbour.
      fail((below.rows < above.rows ? below : above).firstLine,
           fmt::format("the grid is not regular: {} goes from {:g} to {:g}, but its usual step is {:g}", name, below.at,
                       above.at, usualGap));
    }
    const double step = (stations.back().at - stations.front().at) / static_cast<double>(gaps.size());
    for (std::size_t i = 0; i < stations.size(); ++i) {
      const double expected = stations.front().at + static_cast<double>(i) * step;
      if (std::abs(stations[i].at - expected) <= kStepTolerance * step) continue;
      fail(stations[i].firstLine, fmt::format("the grid is not regular: {} is {:g}, where even steps give {:g}", name,
                                              stations[i].at, expected));
    }
    return found;
  }

  [[nodiscard]] double stepOf(std::size_t axis) const {
    const GridAxis& along = table_.axes[axis];
    return along.count == 1 ? 1 : (double{along.last} - along.first) / (along.count - 1);
  }

  /// A point is its index in the table. Three axes of at most 2^21 points each fit in 64 bits.
  [[nodiscard]] std::uint64_t pointOf(std::size_t row) const {
    std::uint64_t point = 0;
    for (std::size_t axis = 0; axis < table_.axes.size(); ++axis) {
      const GridAxis& along = table_.axes[axis];
      point = point * along.count + std::lround((rows_.coordinates[axis][row] - along.first) / stepOf(axis));
    }
    return point;
  }

  [[nodiscard]] std::string describe(std::uint64_t point) const {
    std::vector<std::string> parts(table_.axes.size());
    for (std::size_t axis = parts.size(); axis-- > 0;) {
      const GridAxis& along = table_.axes[axis];
      const auto index = static_cast<double>(point % along.count);
      parts[axis] = fmt::format("{} = {:g}", layout_.axes[axis], along.first + index * stepOf(axis));
      point /= along.count;
    }
    return fmt::format("{}", fmt::join(parts, ", "));
  }

  [[noreturn]] void failForHole(std::uint64_t line) const {
    fail(line, "the grid has a hole next to this line's point: no line has " + describe(table_.lines.size()));
  }

  /// (point, row), sorted.
  [[nodiscard]] std::vector<std::pair<std::uint64_t, std::size_t>> rowsByPoint() const {
    std::vector<std::pair<std::uint64_t, std::size_t>> sorted;
    sorted.reserve(rows_.lines.size());
    for (std::size_t row = 0; row < rows_.lines.size(); ++row) sorted.emplace_back(pointOf(row), row);
    std::ranges::sort(sorted);
    for (std::size_t i = 1; i < sorted.size(); ++i) {
      const std::size_t row = sorted[i].second;
      const std::size_t before = sorted[i - 1].second;
      const auto isSame = [&](const std::vector<float>& values) { return values[row] == values[before]; };
      // Two halves of a map may both have the plane between them.
      if (sorted[i].first != sorted[i - 1].first || std::ranges::all_of(rows_.values, isSame)) continue;
      fail(rows_.lines[row], fmt::format("the point {} is on line {} too, with other values", describe(sorted[i].first),
                                         rows_.lines[before]));
    }
    return sorted;
  }

  void fill() {
    table_.values.resize(rows_.values.size());
    for (const auto& [point, row] : rowsByPoint()) {
      if (point < table_.lines.size()) continue;
      if (point > table_.lines.size()) failForHole(rows_.lines[row]);
      for (std::size_t value = 0; value < rows_.values.size(); ++value) {
        table_.values[value].push_back(rows_.values[value][row]);
      }
      table_.lines.push_back(rows_.lines[row]);
    }
    std::uint64_t points = 1;
    for (const GridAxis& axis : table_.axes) points *= axis.count;
    if (table_.lines.size() < points) failForHole(table_.lines.back());
  }

  const std::string& path_;
  const GridLayout& layout_;
  const GridRows& rows_;
  GridTable table_;
};

}  // namespace

GridRows readGridRows(const std::string& path, const GridLayout& layout) {
  CsvReader csv(path, fmt::format("{},{}", fmt::join(layout.axes, ","), fmt::join(layout.values, ",")));
  const std::uint64_t headerLine = csv.line();
  GridRows rows;
  rows.coordinates.resize(layout.axes.size());
  rows.values.resize(layout.values.size());
  while (csv.next()) {
    if (rows.lines.size() == layout.maxPoints) {
      failAt(path, csv.line(),
             fmt::format("the map has more than {} points; give it on a coarser grid", layout.maxPoints));
    }
    rows.lines.push_back(csv.line());
    std::size_t column = 0;
    for (std::vector<float>& coordinates : rows.coordinates) {
      coordinates.push_back(csv.real(column++, -kMaxCoordinateMagnitude, kMaxCoordinateMagnitude));
    }
    for (std::vector<float>& values : rows.values) {
      // Adding 0 turns -0 into 0, so that the hash does not depend on how a zero was saved.
      values.push_back(csv.real(column++, -layout.maxMagnitude, layout.maxMagnitude) + 0.0F);
    }
  }
  if (rows.lines.empty()) failAt(path, headerLine, "the map has no points below its header");
  return rows;
}

GridTable placeOnGrid(const std::string& path, const GridLayout& layout, const GridRows& rows) {
  return GridBuilder(path, layout, rows).build();
}

}  // namespace tpctrack
