#include "component/config/distortion_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "component/config/config.hpp"
#include "component/config/grid_table.hpp"
#include "component/protocol/distortion_fit.hpp"

namespace tpctrack {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
/// Of a step of phi, which is often saved rounded.
constexpr double kPhiTolerance = 0.04;
/// cm. A program gives phi = 0 and 2 pi values that differ in their last digits.
constexpr float kSameValue = 1e-3F;

enum Axis : std::size_t { kR, kPhi, kZ };

class DistortionReader {
 public:
  explicit DistortionReader(const std::string& path) : path_(path) {}

  std::shared_ptr<const DistortionMap> read(const Detector* detector) {
    const std::array<GridRows, 2> sides = readSides();
    const DistortionMap::Axes first = addSide(0, sides[0]);
    DistortionMap::Axes axes = first;
    axes.sides = sides[1].lines.empty() ? 1 : 2;
    if (axes.sides == 2) {
      if (const DistortionMap::Axes second = addSide(1, sides[1]); second != first) {
        fail(sides[1].lines.front(), fmt::format("side -1 has {}, but side 1 has {}; they need the same grid",
                                                 describe(second), describe(first)));
      }
    }
    const std::uint64_t firstLine = sides[0].lines.front();
    std::shared_ptr<const DistortionMap> map;
    try {
      map = std::make_shared<const DistortionMap>(axes, std::move(points_));
    } catch (const std::invalid_argument& fault) {
      fail(firstLine, fault.what());
    }
    if (const auto misfit = detector != nullptr ? findMisfit(*map, *detector) : std::nullopt) fail(firstLine, *misfit);
    return map;
  }

 private:
  /// How a table's values of phi go round.
  struct Circle {
    /// Without one that repeats the first.
    int count;
    /// The table's first is this many steps from the map's, which is the first at or after 0.
    int shift;
    float firstPhi;
  };

  [[noreturn]] void fail(std::uint64_t line, const std::string& cause) const {
    throw std::runtime_error(fmt::format("{}:{}: {}", path_, line, cause));
  }

  static std::string describe(const DistortionMap::Axes& axes) {
    return fmt::format("{} r from {:g} to {:g}, {} phi from {:g} and {} |z| from {:g} to {:g}", axes.r.count,
                       axes.r.first, axes.r.last, axes.phiCount, axes.firstPhi, axes.height.count, axes.height.first,
                       axes.height.last);
  }

  [[nodiscard]] std::array<GridRows, 2> readSides() const {
    GridLayout layout = layout_;
    layout.axes.insert(layout.axes.begin(), "side");
    const GridRows all = readGridRows(path_, layout);
    std::array<GridRows, 2> sides;
    sides.fill({std::vector<std::vector<float>>(3), std::vector<std::vector<float>>(3), {}});
    for (std::size_t row = 0; row < all.lines.size(); ++row) {
      const float side = all.coordinates[0][row];
      if (std::abs(side) != 1) {
        fail(all.lines[row], fmt::format("column side: it is {:g}, not 1 for z > 0 or -1 for z < 0", side));
      }
      GridRows& rows = sides.at(side > 0 ? 0 : 1);
      rows.lines.push_back(all.lines[row]);
      for (std::size_t column = 0; column < 3; ++column) {
        rows.coordinates[column].push_back(all.coordinates[column + 1][row]);
        rows.values[column].push_back(all.values[column][row]);
      }
    }
    if (sides[0].lines.empty()) fail(all.lines.front(), "the map has no points for side 1");
    return sides;
  }

  [[nodiscard]] Circle circleOf(const GridAxis& phi, std::uint64_t line) const {
    if (phi.count == 1) return {1, 0, 0};
    const double span = double{phi.last} - phi.first;
    const double step = span / (phi.count - 1);
    const auto isTurn = [&](double length) { return std::abs(length - kTurn) <= kPhiTolerance * step; };
    if (!isTurn(span) && !isTurn(span + step)) {
      fail(line, fmt::format("phi goes from {:g} to {:g} in steps of {:g}, but must go once round in radians{}",
                             phi.first, phi.last, step, span > 2 * kTurn ? "; these seem to be degrees" : ""));
    }
    const int count = isTurn(span) ? phi.count - 1 : phi.count;
    if (count == 1) return {1, 0, 0};
    // A grid starts on a step or half-way between two, unless it clearly does not.
    double start = phi.first / kTurn * count;
    if (const double nearest = std::round(2 * start) / 2; std::abs(start - nearest) <= kPhiTolerance) start = nearest;
    const double whole = std::floor(start);
    return {count, static_cast<int>(whole - std::floor(whole / count) * count),
            static_cast<float>((start - whole) * kTurn / count)};
  }

  void checkSamePoint(const GridTable& table, std::size_t first, std::size_t again) const {
    for (const std::vector<float>& values : table.values) {
      if (std::abs(values[first] - values[again]) <= kSameValue) continue;
      fail(table.lines[again],
           fmt::format("phi is a whole turn from that on line {}, but the values differ", table.lines[first]));
    }
  }

  DistortionMap::Axes addSide(int side, const GridRows& rows) {
    const GridTable table = placeOnGrid(path_, layout_, rows);
    const GridAxis& phi = table.axes[kPhi];
    const GridAxis& z = table.axes[kZ];
    const GridAxis height = side == 0 ? z : GridAxis{0 - z.last, 0 - z.first, z.count};
    if (height.last < -height.first / 2) {
      fail(rows.lines.front(), fmt::format("side {} has z from {:g} to {:g}, but side 1 is z > 0 and side -1 is z < 0",
                                           side == 0 ? 1 : -1, z.first, z.last));
    }
    const Circle circle = circleOf(phi, rows.lines.front());
    for (std::size_t i = 0; i < static_cast<std::size_t>(table.axes[kR].count); ++i) {
      const auto inTable = [&](int j, int k) { return (i * phi.count + j) * z.count + k; };
      for (int k = 0; k < z.count && circle.count < phi.count; ++k) {
        checkSamePoint(table, inTable(0, k), inTable(circle.count, k));
      }
      for (int j = 0; j < circle.count; ++j) {
        for (int k = 0; k < z.count; ++k) {
          const std::size_t point =
              inTable((j + circle.count - circle.shift) % circle.count, side == 0 ? k : z.count - 1 - k);
          points_.push_back({table.values[0][point], table.values[1][point], table.values[2][point], 0});
        }
      }
    }
    return {1, table.axes[kR], circle.firstPhi, circle.count, height};
  }

  const std::string& path_;
  const GridLayout layout_{{"r", "phi", "z"}, {"dr", "drphi", "dz"}, kMaxDistortion, kMaxDistortionPoints, "phi"};
  std::vector<Distortion> points_;
};

}  // namespace

std::shared_ptr<const DistortionMap> readDistortionMap(const std::string& path, const Detector* detector) {
  try {
    return DistortionReader(path).read(detector);
  } catch (const std::runtime_error& error) {
    throw ConfigError(error.what());
  }
}

}  // namespace tpctrack
