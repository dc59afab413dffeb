// The path is a chain of short helix arcs, with scattering and energy loss between them. Crossings lie exactly on
// the arcs, so without material and in a uniform field they lie exactly on one helix.
#include "component/validation/flight.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "component/validation/distorted_crossings.hpp"

namespace tpctrack::simulation {
namespace {

constexpr double kGevPerTeslaCm = 0.00299792458;
constexpr double kMaxStep = 1.5;
constexpr double kMaxTurnPerStep = 0.2;
/// Ends a looper after some 60 m.
constexpr int kMaxSteps = 4000;
/// GeV per radiation length of a light solid, at minimum ionisation.
constexpr double kWallEnergyLoss = 0.06;
/// The Particle Data Group's, in cm and GeV per cm.
constexpr double kAirRadiationLength = 30390;
constexpr double kAirEnergyLoss = 2.19e-6;
/// A grazing particle passes no more than this many times a cylinder's thickness.
constexpr double kMaxObliquity = 5;

/// What one step passes through.
struct Layer {
  /// In radiation lengths: of the step, and of all that the particle crosses of this material.
  double thickness;
  double wholeThickness;
  /// What a minimum-ionising particle would lose.
  double minimumLoss;
};

/// What lies about the beam.
class Material {
 public:
  Material(const Detector& detector, const SimulationOptions& options) : detector_(detector) {
    const bool isDescribed = !detector.cylinders.empty() || detector.gasRadius > 0;
    gasRadius_ = isDescribed ? detector.gasRadius : 0.93 * detector.rows.front().x;
    wholeGas_ = (detector.rows.back().x - gasRadius_) / detector.gasRadiationLength;
    if (options.wallThickness == 0) return;
    hasAir_ = isDescribed;
    cylinders_ = detector.cylinders;
    if (!isDescribed) {
      cylinders_.push_back({static_cast<float>(gasRadius_), static_cast<float>(options.wallThickness),
                            static_cast<float>(options.wallThickness * kWallEnergyLoss)});
    }
    wholeInner_ = hasAir_ ? gasRadius_ / kAirRadiationLength : 0;
    for (const Cylinder& cylinder : cylinders_) wholeInner_ += cylinder.thickness;
  }

  /// The share of an arc that ends just past the first cylinder on it, so that this scatters where it stands.
  [[nodiscard]] double shareToCylinder(const Arc& arc) const {
    constexpr double kPast = 0.01;
    const double from = arc.from.radius();
    const double to = arc.to.radius();
    double share = 1;
    for (const Cylinder& cylinder : cylinders_) {
      if (crosses(cylinder, from, to)) share = std::min(share, (cylinder.radius - from) / (to - from) + kPast);
    }
    return share;
  }

  [[nodiscard]] Layer along(const Arc& arc) const {
    const double from = arc.from.radius();
    const double to = arc.to.radius();
    Layer layer{0, wholeGas_, 0};
    if (to > gasRadius_) {
      layer = {arc.path / detector_.gasRadiationLength, wholeGas_, arc.path * detector_.gasEnergyLoss};
    } else if (hasAir_) {
      layer = {arc.path / kAirRadiationLength, wholeInner_, arc.path * kAirEnergyLoss};
    }
    for (const Cylinder& cylinder : cylinders_) {
      if (!crosses(cylinder, from, to)) continue;
      const double obliquity = std::min(kMaxObliquity, arc.path / std::abs(to - from));
      layer = {layer.thickness + obliquity * cylinder.thickness, std::max(wholeGas_, obliquity * wholeInner_),
               layer.minimumLoss + obliquity * cylinder.energyLoss};
    }
    return layer;
  }

 private:
  static bool crosses(const Cylinder& cylinder, double from, double to) {
    return (from > cylinder.radius) != (to > cylinder.radius);
  }

  const Detector& detector_;
  std::vector<Cylinder> cylinders_;
  bool hasAir_ = false;
  double gasRadius_;
  /// In radiation lengths, at right angles.
  double wholeGas_;
  double wholeInner_ = 0;
};

/// Returns false if the particle stops.
bool passMaterial(State& state, const Species& kind, const Layer& layer, const SimulationOptions& options,
                  Random& random) {
  const double mass = kind.mass;
  const double charge = std::abs(kind.charge);
  if (options.scattering) {
    const double angle = charge * scatteringAngle(state.momentum, mass, layer.thickness, layer.wholeThickness);
    state.phi += angle * random.normal() / std::cos(state.lambda);
    state.lambda += angle * random.normal();
    if (std::abs(state.lambda) >= std::numbers::pi / 2) return false;
  }
  if (options.energyLoss) {
    const double energy =
        std::hypot(state.momentum, mass) - charge * charge * layer.minimumLoss * ionisation(state.momentum / mass);
    if (energy <= mass) return false;
    state.momentum = std::sqrt(energy * energy - mass * mass);
  }
  return true;
}

/// How the field turns a particle.
struct Bending {
  /// Of phi, per cm of transverse path.
  double curvature;
  /// Of lambda, per cm of path.
  double dipRate;
};

/// `strength` is the charge times the event's Bz, in GeV per cm.
Bending bendingAt(const State& state, double strength, const FieldMap& map) {
  if (map.empty()) return {-strength / state.pt(), 0};
  const FieldMap::Value field = map.at(state.radius(), state.position[2]);
  const double toRadius = state.phi - std::atan2(state.position[1], state.position[0]);
  return {strength * (std::tan(state.lambda) * field.br * std::cos(toRadius) - field.bz) / state.pt(),
          -strength * field.br * std::sin(toRadius) / state.momentum};
}

/// Moves `state` on by one step, and gives the arc that it took.
Arc takeStep(State& state, double strength, const FieldMap& map, const Material& material) {
  Bending bending = bendingAt(state, strength, map);
  double path = kMaxStep / std::max(1.0, kMaxStep * std::abs(bending.curvature) / kMaxTurnPerStep);
  Arc arc{state, advance(state, bending.curvature, path), bending.curvature, path};
  path *= material.shareToCylinder(arc);
  if (path != arc.path || !map.empty()) {
    // The field is taken at the step's middle, and half of the change of dip is made at each end.
    bending = bendingAt(advance(state, bending.curvature, path / 2), strength, map);
    state.lambda += bending.dipRate * path / 2;
    arc = {state, advance(state, bending.curvature, path), bending.curvature, path};
  }
  state = arc.to;
  state.lambda += bending.dipRate * path / 2;
  return arc;
}

std::vector<Launch> decayToPions(const State& start, const Species& parent, Random& random) {
  const Vector vertex = advance(start, 0, random.exponential(parent.lifetime) * start.momentum / parent.mass).position;
  const double mass = species(kPion).mass;
  const auto daughters = decayInTwo(start.momentumVector(), parent.mass, {mass, mass}, random);
  return {{kPion, vertex, daughters[0], false}, {-kPion, vertex, daughters[1], false}};
}

Launch decayToMuon(const State& state, const Species& parent, Random& random) {
  const auto daughters = decayInTwo(state.momentumVector(), parent.mass, {species(kMuon).mass, 0}, random);
  return {-parent.charge * kMuon, state.position, daughters[0], false};
}

}  // namespace

Flight fly(const Launch& launch, const Detector& detector, const SimulationOptions& options, Random& random) {
  const Species kind = species(launch.pdg);
  const auto [px, py, pz] = launch.momentum;
  State state{launch.vertex, std::atan2(py, px), std::atan2(pz, std::hypot(px, py)), std::hypot(px, py, pz)};
  if (std::abs(launch.pdg) == kK0Short) return {{}, decayToPions(state, kind, random)};
  const Material material(detector, options);
  const double outerRadius = 1.01 * detector.outerRadius();
  const double strength = kGevPerTeslaCm * options.bz * kind.charge;
  double properPathLeft = random.exponential(kind.lifetime);

  Flight flight;
  for (int step = 0; step < kMaxSteps && state.pt() > 1e-4; ++step) {
    if (state.radius() > outerRadius || std::abs(state.position[2]) > detector.driftLength) break;
    const Arc arc = takeStep(state, strength, detector.fieldMap, material);
    const double beyondFirstRow = std::max(arc.from.radius(), arc.to.radius()) - detector.rows.front().x;
    if (beyondFirstRow >= 0) addCrossings(arc, detector, flight.crossings);
    if (detector.distortions && beyondFirstRow >= -kMaxDistortion) {
      addDistortedCrossings(arc, detector, flight.distortedCrossings);
    }
    const Layer layer = material.along(arc);
    if (layer.thickness > 0 && !passMaterial(state, kind, layer, options, random)) break;

    properPathLeft -= arc.path * kind.mass / state.momentum;
    if (options.decays && properPathLeft < 0) {
      flight.daughters.push_back(decayToMuon(state, kind, random));
      break;
    }
  }
  return flight;
}

}  // namespace tpctrack::simulation
