// Clusters' unbiased residuals, summed over events: overall, and by where the clusters lie. They need no truth.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "component/validation/each_cluster.hpp"
#include "component/validation/figure.hpp"
#include "component/validation/histogram.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack {

/// A mean in which each value counts by its inverse variance, so that the wide residuals of soft tracks do not hide a
/// small shift.
struct WeightedMean {
  std::uint64_t count = 0;
  double weight = 0;
  double sum = 0;

  void add(double value, double sigma) {
    ++count;
    weight += 1 / (sigma * sigma);
    sum += value / (sigma * sigma);
  }
  [[nodiscard]] double mean() const { return sum / weight; }
  [[nodiscard]] double error() const { return 1 / std::sqrt(weight); }
};

class ResidualSurvey {
 public:
  /// Of y or z, in cm.
  struct Coordinate {
    Histogram pulls{{50, -5, 5}};
    WeightedMean overall{};
    double squares = 0;
    double squaredPulls = 0;
    /// Of the events whose clusters are at hand.
    std::vector<WeightedMean> byRow{};
    std::vector<WeightedMean> bySlice{};
  };

  explicit ResidualSurvey(const Detector& detector);

  /// `residuals` lie beside `clusterIds`, or are empty. `clusters` may be absent.
  void add(const EventClusters& clusters, std::span<const std::uint32_t> clusterIds,
           std::span<const Residual> residuals);

  /// Always the same names in the same order.
  [[nodiscard]] std::vector<Figure> figures() const;
  [[nodiscard]] const std::array<Coordinate, 2>& coordinates() const { return coordinates_; }

 private:
  std::array<Coordinate, 2> coordinates_;
};

}  // namespace tpctrack
