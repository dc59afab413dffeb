// The counts behind the figures, for one selection of particles and tracks.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "component/validation/figure.hpp"
#include "component/validation/matching.hpp"
#include "component/validation/residuals.hpp"

namespace tpctrack {

/// Whether it counts toward primary.findable.
bool isFindablePrimary(const TrueParticle& particle, const ParticleMatch& match, const RowThresholds& thresholds);

/// A track's time less its collision's, and the error that the track gives, in bins.
struct TimeError {
  float difference;
  float sigma;
};

class Tally {
 public:
  /// `best` is the particle's best track, or null. `timeError` is that track's, in a time frame.
  void addParticle(const TrueParticle& particle, const ParticleMatch& match, const Track* best,
                   const Detector& detector, float bz, std::optional<TimeError> timeError);
  void addTrack(TrackVerdict verdict);

  /// Always the same names in the same order.
  [[nodiscard]] std::vector<Figure> figures() const;
  [[nodiscard]] std::vector<Figure> timeFigures() const;
  /// The other counts that the figures' errors depend on.
  [[nodiscard]] std::vector<Figure> counts() const;
  [[nodiscard]] const std::vector<Residuals>& residuals() const { return residuals_; }
  [[nodiscard]] const std::vector<TimeError>& timeErrors() const { return timeErrors_; }

 private:
  struct Group {
    std::uint64_t findable = 0;
    std::uint64_t found = 0;
    std::uint64_t trueTracks = 0;
    std::uint64_t withMomentum = 0;
    std::uint64_t rightCharge = 0;
    double completeness = 0;
  };
  void addFitFigures(std::vector<Figure>& figures) const;

  std::uint64_t tracks_ = 0;
  std::uint64_t fakes_ = 0;
  std::uint64_t foundParticles_ = 0;
  /// Primary, secondary and soft.
  std::array<Group, 3> groups_;
  std::uint64_t fitCandidates_ = 0;
  /// How far fitted over true qOverPt is from 1.
  std::vector<float> curvatureErrors_;
  std::vector<Residuals> residuals_;
  std::vector<TimeError> timeErrors_;
  std::vector<float> pionDeDx_;
};

}  // namespace tpctrack
