#include "component/validation/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "component/validation/collision.hpp"
#include "component/validation/flight.hpp"
#include "component/validation/response.hpp"

namespace tpctrack {
namespace {

using simulation::Random;

std::array<float, 3> toFloats(const simulation::Vector& vector) {
  return {static_cast<float>(vector[0]), static_cast<float>(vector[1]), static_cast<float>(vector[2])};
}

/// `cluster` is where the particle left its first one.
void setFirstState(const simulation::Flight& flight, const simulation::Crossing& cluster, bool isDistorted,
                   TrueParticle& particle) {
  const simulation::Crossing* first = &cluster;
  if (isDistorted) {
    if (flight.crossings.empty()) return;
    // It may be seen in a row that it never crosses.
    const auto same = std::ranges::find_if(flight.crossings, [&](const simulation::Crossing& crossing) {
      return crossing.slice == cluster.slice && crossing.row == cluster.row;
    });
    first = same == flight.crossings.end() ? &flight.crossings.front() : &*same;
  }
  particle.firstSlice = first->slice;
  particle.firstRow = first->row;
  particle.firstY = static_cast<float>(first->y);
  particle.firstZ = static_cast<float>(first->z);
  particle.firstMomentum = toFloats(first->momentum);
}

/// Flies the particles, and gives their crossings to the response. Only a time frame's are `timed`.
std::vector<TrueParticle> flyAll(const Detector& detector, const SimulationOptions& options,
                                 std::span<const TimedCollision> collisions, bool timed, simulation::Response& response,
                                 Random& random) {
  std::vector<std::pair<Launch, int>> launches;
  for (int collision = 0; collision < std::ssize(collisions); ++collision) {
    for (const Launch& launch : collisions[collision].particles) launches.emplace_back(launch, collision);
  }
  const bool isDistorted = detector.distortions != nullptr;
  std::vector<TrueParticle> particles;
  // Daughters join the end of the list.
  for (std::int64_t id = 0; id < std::ssize(launches); ++id) {
    const auto [launch, collision] = launches[id];
    const simulation::Species kind = simulation::species(launch.pdg);
    TrueParticle particle{
        id, launch.pdg, kind.charge, launch.primary, toFloats(launch.vertex), toFloats(launch.momentum)};
    if (timed) {
      particle.collision = collision;
      particle.time = static_cast<float>(collisions[collision].time);
    }
    const simulation::Flight flight = simulation::fly(launch, detector, options, random);
    for (const simulation::Crossing& crossing : isDistorted ? flight.distortedCrossings : flight.crossings) {
      if (response.add(crossing, id, kind, particle.time) && particle.firstSlice < 0) {
        setFirstState(flight, crossing, isDistorted, particle);
      }
    }
    particles.push_back(particle);
    for (const Launch& daughter : flight.daughters) launches.emplace_back(daughter, collision);
  }
  return particles;
}

SimulatedEvent simulate(const Detector& detector, const SimulationOptions& options, const TimedCollision& all,
                        Random& random) {
  SimulatedEvent event;
  event.bz = options.bz;
  simulation::Response response(detector, options, {}, random);
  event.truth.particles = flyAll(detector, options, {&all, 1}, false, response, random);
  response.finish(event);
  return event;
}

SimulatedPads simulatePads(const Detector& detector, const SimulationOptions& options, const Readout& readout,
                           std::span<const TimedCollision> collisions, Random& random) {
  if (const auto fault = findFault(readout, detector)) throw std::invalid_argument(*fault);
  SimulatedPads event{options.bz, readout, {}, options.flagClusters, {}};
  simulation::Response response(detector, options, readout, random);
  event.truth.particles = flyAll(detector, options, collisions, readout.isContinuous, response, random);
  response.finish(event);
  return event;
}

/// Those of a triggered event, which all have one time.
TimedCollision generateTogether(const Detector& detector, const SimulationOptions& options, Random& random) {
  TimedCollision all;
  for (int i = 0; i < options.collisions; ++i) {
    const std::vector<Launch> more = simulation::generateCollision(detector, options, random);
    all.particles.insert(all.particles.end(), more.begin(), more.end());
  }
  return all;
}

/// Of the slowest cluster, in bins.
double longestDrift(const Detector& detector, float driftVelocity) {
  // cm, for clusters' errors.
  constexpr double kMargin = 5;
  const Conditions& conditions = detector.conditions;
  const double length = detector.driftLength + kMargin + (detector.distortions ? kMaxDistortion : 0) +
                        std::max(std::abs(conditions.zOffset[0]), std::abs(conditions.zOffset[1]));
  return length / (driftVelocity * std::ranges::min(conditions.driftScale));
}

}  // namespace

SimulationOptions SimulationOptions::clean(float bz) {
  return {.bz = bz,
          .wallThickness = 0,
          .decays = false,
          .lostShare = 0,
          .outlierShare = 0,
          .noiseShare = 0,
          .noiseClusters = 0,
          .mergeClusters = false};
}

Launch Launch::fromAngles(int pdg, double pt, double phi, double tanLambda, std::array<double, 3> vertex) {
  return {pdg, vertex, {pt * std::cos(phi), pt * std::sin(phi), pt * tanLambda}};
}

SimulatedEvent simulateCollision(const Detector& detector, const SimulationOptions& options, std::uint64_t seed) {
  Random random(seed);
  return simulate(detector, options, generateTogether(detector, options, random), random);
}

SimulatedEvent simulateParticles(const Detector& detector, const SimulationOptions& options,
                                 std::span<const Launch> particles, std::uint64_t seed) {
  Random random(seed);
  return simulate(detector, options, {0, {particles.begin(), particles.end()}}, random);
}

std::vector<PadBlock> SimulatedPads::blocks() {
  std::vector<PadBlock> all;
  for (std::uint32_t slice = 0; slice < slices.size(); ++slice) all.push_back(slices[slice].block(slice, hasFlags));
  return all;
}

std::uint32_t frameBins(const Detector& detector, const SimulationOptions& options, const FrameOptions& frame) {
  if (const auto fault = findFault(Readout{frame.driftVelocity}, detector)) throw std::invalid_argument(*fault);
  const double span = options.collisions / frame.collisionsPerBin;
  const double bins = std::ceil(frame.cutsTracks ? span : span + longestDrift(detector, frame.driftVelocity));
  if (bins >= 1 && bins <= kMaxFrameBins) return static_cast<std::uint32_t>(bins);
  throw std::invalid_argument(
      fmt::format("at this rate, {} collisions need a frame of {} time bins, and the limit is {}", options.collisions,
                  bins, kMaxFrameBins));
}

SimulatedPads simulateFrame(const Detector& detector, const SimulationOptions& options, const FrameOptions& frame,
                            std::uint64_t seed) {
  const Readout readout{frame.driftVelocity, true, frameBins(detector, options, frame)};
  const double drift = longestDrift(detector, frame.driftVelocity);
  const double span = options.collisions / frame.collisionsPerBin;
  Random random(seed);
  std::vector<TimedCollision> collisions(options.collisions);
  for (TimedCollision& collision : collisions) collision.time = random.uniform(0, span);
  for (int left = frame.cutsTracks ? random.poisson(frame.collisionsPerBin * drift) : 0; left > 0; --left) {
    collisions.push_back({random.uniform(-drift, 0), {}});
  }
  std::ranges::sort(collisions, {}, &TimedCollision::time);
  for (TimedCollision& collision : collisions) {
    collision.particles = simulation::generateCollision(detector, options, random);
  }
  return simulatePads(detector, options, readout, collisions, random);
}

SimulatedPads simulateFrame(const Detector& detector, const SimulationOptions& options, const Readout& readout,
                            std::span<const TimedCollision> collisions, std::uint64_t seed) {
  Random random(seed);
  return simulatePads(detector, options, readout, collisions, random);
}

SimulatedPads simulateTriggeredPads(const Detector& detector, const SimulationOptions& options, const Readout& readout,
                                    std::uint64_t seed) {
  Random random(seed);
  const TimedCollision all = generateTogether(detector, options, random);
  return simulatePads(detector, options, readout, {&all, 1}, random);
}

}  // namespace tpctrack
