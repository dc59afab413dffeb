// A track against the truth, at the particle's first pad row.
#pragma once

#include <array>
#include <optional>

#include "component/model/truth.hpp"
#include "gpu/api/detector.hpp"
#include "gpu/api/records.hpp"

namespace tpctrack {

/// In the order y, z, sinPhi, tanLambda, qOverPt.
struct Residuals {
  std::array<float, 5> differences;
  std::array<float, 5> pulls;
  /// Measured over true pt, less 1.
  float relativePt;
};

/// Nothing unless the track starts on that row, in the frame of that slice.
std::optional<Residuals> residualsAtFirstRow(const TrackParameters& track, const TrueParticle& particle,
                                             const Detector& detector);

}  // namespace tpctrack
