// Where a short arc of a helix is read out, once space charge has moved its ionisation.
#pragma once

#include <vector>

#include "component/validation/crossings.hpp"

namespace tpctrack::simulation {

/// As addCrossings, for a detector with a distortion map. The map puts each crossing's position back on the arc. Its
/// side is that on which the particle passed, and its momentum is the true one.
void addDistortedCrossings(const Arc& arc, const Detector& detector, std::vector<Crossing>& crossings);

}  // namespace tpctrack::simulation
