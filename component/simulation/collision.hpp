// The charged particles of one collision.
#pragma once

#include <vector>

#include "component/simulation/random.hpp"
#include "component/simulation/simulation.hpp"

namespace tpctrack::simulation {

std::vector<Launch> generateCollision(const Detector& detector, const SimulationOptions& options, Random& random);

}  // namespace tpctrack::simulation
