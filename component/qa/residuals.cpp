#include "component/qa/residuals.hpp"

#include <cmath>
#include <numbers>

namespace tpctrack {

std::optional<Residuals> residualsAtFirstRow(const TrackParameters& track, const TrueParticle& particle,
                                             const Detector& detector) {
  if (particle.firstRow < 0 || particle.firstRow >= std::ssize(detector.rows)) return std::nullopt;
  const auto [px, py, pz] = particle.firstMomentum;
  // A particle that starts inward is described in its slice's frame turned by pi.
  const float outward = px < 0 ? -1 : 1;
  const double alpha = detector.sliceAngle(particle.firstSlice) + (px < 0 ? std::numbers::pi : 0);
  constexpr double kSamePlace = 0.01;
  if (std::abs(std::remainder(track.alpha - alpha, 2 * std::numbers::pi)) > kSamePlace ||
      std::abs(track.x - outward * detector.rows[particle.firstRow].x) > kSamePlace) {
    return std::nullopt;
  }
  const float pt = std::hypot(px, py);
  Residuals residuals{{track.y - outward * particle.firstY, track.z - particle.firstZ, track.sinPhi - outward * py / pt,
                       track.tanLambda - pz / pt, track.qOverPt - static_cast<float>(particle.charge) / pt},
                      {},
                      1 / std::abs(track.qOverPt) / pt - 1};
  for (std::size_t i = 0; i < residuals.pulls.size(); ++i) {
    residuals.pulls.at(i) = residuals.differences.at(i) / std::sqrt(track.covariance[i * (i + 3) / 2]);
  }
  return residuals;
}

}  // namespace tpctrack
