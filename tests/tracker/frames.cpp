#include "tests/tracker/frames.hpp"

#include <cmath>
#include <numbers>

namespace tpctrack::testing {

Config run3(const std::string& toml) { return configWith("detector.file = 'alice-run3'\n" + toml); }

std::shared_ptr<const DistortionMap> spaceCharge(const Detector& detector, float amplitude) {
  const float inner = detector.rows.front().x;
  const DistortionMap::Axes axes{.sides = detector.sides,
                                 .r = {0.8F * inner, static_cast<float>(1.1 * detector.outerRadius()), 40},
                                 .firstPhi = -1,
                                 .phiCount = 24,
                                 .height = {0, detector.driftLength, 11}};
  const auto valueAt = [](const GridAxis& axis, int i) {
    return std::lerp(axis.first, axis.last, i / (axis.count - 1.0));
  };
  std::vector<Distortion> points;
  for (int side = 0; side < axes.sides; ++side) {
    for (int i = 0; i < axes.r.count; ++i) {
      for (int j = 0; j < axes.phiCount; ++j) {
        for (int k = 0; k < axes.height.count; ++k) {
          const double drifted = 1 - valueAt(axes.height, k) / detector.driftLength;
          const double phi = axes.firstPhi + 2 * std::numbers::pi * j / axes.phiCount;
          const auto dr = static_cast<float>(-amplitude * std::pow(inner / valueAt(axes.r, i), 3) * drifted *
                                             (1 + 0.15 * std::sin(phi + 2 * side)));
          points.push_back({dr, (side == 0 ? 0.4F : 0.25F) * dr, (side == 0 ? -0.1F : 0.1F) * dr, 0});
        }
      }
    }
  }
  return std::make_shared<DistortionMap>(axes, std::move(points));
}

const TrueParticle* Frame::particleOf(const Output& output, const Track& track) const {
  std::map<std::int64_t, unsigned> votes;
  for (const std::uint32_t id : output.idsOf(track)) {
    ++votes[pads.truth.clusters.at(id).particle];
    ++votes[pads.truth.clusters.at(id).secondParticle];
  }
  for (const auto& [particle, count] : votes) {
    if (particle != kNoParticle && 10 * count >= 9 * track.clusterCount) return &pads.truth.particles.at(particle);
  }
  return nullptr;
}

Output track(const Frame& frame, const Config& config, const TrackerOptions& options) {
  return Output(Tracker(config.detector, config.settings, options).track(frame.input()));
}

}  // namespace tpctrack::testing
