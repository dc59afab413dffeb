// Where a short arc of a helix crosses pad rows.
#pragma once

#include <cmath>
#include <vector>

#include "component/validation/physics.hpp"
#include "tracker/detector/detector.hpp"

namespace tpctrack::simulation {

/// Of a particle, in the global frame.
struct State {
  Vector position;
  double phi;
  double lambda;
  double momentum;

  [[nodiscard]] double pt() const { return momentum * std::cos(lambda); }
  [[nodiscard]] double radius() const { return std::sqrt(position[0] * position[0] + position[1] * position[1]); }
  [[nodiscard]] Vector momentumVector() const {
    return {pt() * std::cos(phi), pt() * std::sin(phi), momentum * std::sin(lambda)};
  }
};

/// `curvature` is the change of phi per cm of transverse path.
State advance(State state, double curvature, double path);

/// `to` is `from`, advanced by `path`.
struct Arc {
  State from;
  State to;
  double curvature;
  double path;
};

/// In the slice's frame. y may lie beyond the slice's edge.
struct Crossing {
  int slice;
  int row;
  double y;
  double z;
  Vector momentum;
};

/// The slice of the side z > 0 in which a global azimuth lies.
int sectorAt(double azimuth, const Detector& detector);
/// How many rows lie inside an x, or if they are circular a radius.
int rowsBelow(double x, const Detector& detector);

/// Adds them in order of flight.
void addCrossings(const Arc& arc, const Detector& detector, std::vector<Crossing>& crossings);

}  // namespace tpctrack::simulation
