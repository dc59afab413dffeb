// Carries one particle through the material and the gas, and notes where it crosses pad rows.
#pragma once

#include <vector>

#include "component/validation/crossings.hpp"
#include "component/validation/simulation.hpp"

namespace tpctrack::simulation {

struct Flight {
  /// In order of flight.
  std::vector<Crossing> crossings;
  /// The charged ones, if the particle decayed.
  std::vector<Launch> daughters;
  /// If the detector has a distortion map, these are read out in place of `crossings`.
  std::vector<Crossing> distortedCrossings{};
};

Flight fly(const Launch& launch, const Detector& detector, const SimulationOptions& options, Random& random);

}  // namespace tpctrack::simulation
