#include "component/validation/residual_survey.hpp"

#include <cmath>

#include "component/validation/by_id.hpp"

namespace tpctrack {
namespace {

ById<ClusterPlace> placesOf(const EventClusters& clusters) {
  std::vector<ClusterPlace> places;
  places.reserve(clusters.count());
  clusters.forEachPlace([&](const ClusterPlace& place) { places.push_back(place); });
  return ById(std::move(places));
}

void addResidual(ResidualSurvey::Coordinate& to, double value, double sigma, const ClusterPlace* place) {
  to.pulls.add(value / sigma);
  to.overall.add(value, sigma);
  to.squares += value * value;
  to.squaredPulls += value * value / (sigma * sigma);
  if (place == nullptr || place->row >= to.byRow.size() || place->slice >= to.bySlice.size()) return;
  to.byRow[place->row].add(value, sigma);
  to.bySlice[place->slice].add(value, sigma);
}

}  // namespace

ResidualSurvey::ResidualSurvey(const Detector& detector) {
  for (Coordinate& coordinate : coordinates_) {
    coordinate.byRow.resize(detector.rows.size());
    coordinate.bySlice.resize(detector.sliceCount());
  }
}

void ResidualSurvey::add(const EventClusters& clusters, std::span<const std::uint32_t> clusterIds,
                         std::span<const Residual> residuals) {
  if (residuals.empty()) return;
  ById<ClusterPlace> places = placesOf(clusters);
  const bool idsRepeat = places.idsRepeat();
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const Residual& residual = residuals[i];
    if (!(residual.sigmaY > 0 && residual.sigmaZ > 0)) continue;
    const ClusterPlace* place = idsRepeat ? nullptr : places.find(clusterIds[i]);
    addResidual(coordinates_[0], residual.y, residual.sigmaY, place);
    addResidual(coordinates_[1], residual.z, residual.sigmaZ, place);
  }
}

std::vector<Figure> ResidualSurvey::figures() const {
  std::vector<Figure> figures{{"residuals.clusters", coordinates_[0].overall.count}};
  for (std::size_t i = 0; i < coordinates_.size(); ++i) {
    const Coordinate& coordinate = coordinates_.at(i);
    const auto count = static_cast<double>(coordinate.overall.count);
    const std::string axis(1, "yz"[i]);
    figures.push_back({"residuals." + axis + "_mean_mm", 10 * coordinate.overall.mean()});
    figures.push_back({"residuals." + axis + "_rms_mm", 10 * std::sqrt(coordinate.squares / count)});
    figures.push_back({"residuals.pull_" + axis, std::sqrt(coordinate.squaredPulls / count)});
  }
  return figures;
}

}  // namespace tpctrack
