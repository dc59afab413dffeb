#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "component/config/config.hpp"
#include "component/validation/simulation.hpp"

namespace tpctrack {
namespace {

constexpr float kVelocity = 0.5F;

Detector namedDetector(const std::string& name, const std::string& more = "") {
  return parseConfig("detector.file = \"" + name + "\"\n" + more, "test").detector;
}

/// Without a field, clusters lie exactly on straight lines.
SimulationOptions straight() {
  SimulationOptions options = SimulationOptions::clean(0);
  options.scattering = options.energyLoss = false;
  options.smearing = 0;
  return options;
}

/// It moves clusters by up to 4 cm, and differently on the two sides.
std::shared_ptr<const DistortionMap> bowedMap(const Detector& detector) {
  const DistortionMap::Axes axes{2, {10, 260, 26}, 0, 12, {0, detector.driftLength, 6}};
  std::vector<Distortion> points;
  for (const float side : {1.F, -0.6F}) {
    for (int i = 0; i < axes.r.count; ++i) {
      for (int j = 0; j < axes.phiCount; ++j) {
        for (int k = 0; k < axes.height.count; ++k) {
          const auto size = static_cast<float>(4 * std::cos(0.2 * i) * (1 - 0.15 * k) *
                                               (0.9 + 0.1 * std::cos(j * std::numbers::pi / 6)));
          points.push_back({-size, side * size / 2, side * size / 4, 0});
        }
      }
    }
  }
  return std::make_shared<const DistortionMap>(axes, points);
}

/// The largest distance of a cluster from its particle's line, given its collision's true time and perhaps a map.
double worstMiss(SimulatedPads& frame, const Detector& detector, const DistortionMap* map) {
  double worst = 0;
  for (const PadBlock& block : frame.blocks()) {
    const int side = static_cast<int>(block.slice) / detector.slicesPerSide;
    SliceClusters at0;
    addPositions(block, detector, kVelocity, 0, at0);
    for (std::size_t i = 0; i < at0.id.size(); ++i) {
      const TrueParticle& particle = frame.truth.particles.at(frame.truth.clusters.at(at0.id[i]).particle);
      const double sign = side == 0 ? 1 : -1;
      const double drifted = detector.driftLength - sign * at0.z[i] - particle.time * kVelocity;
      double z = sign * (detector.driftLength - drifted * detector.conditions.driftScale.at(side));
      double r = std::hypot(at0.x[i], at0.y[i]);
      double phi = detector.sliceAngle(static_cast<int>(block.slice)) + std::atan2(at0.y[i], at0.x[i]);
      const Distortion by = map == nullptr ? Distortion{} : map->at(side, r, phi, z);
      phi += by.drphi / r;
      r += by.dr;
      z += by.dz;
      const auto [px, py, pz] = particle.momentum;
      const double along = r / std::hypot(px, py);
      worst = std::max(worst, std::hypot(r * std::cos(phi) - along * px, r * std::sin(phi) - along * py,
                                         z - particle.vertex[2] - along * pz));
    }
  }
  return worst;
}

/// Tracks in all directions, some of which cross the central electrode.
std::vector<TimedCollision> fans(std::initializer_list<double> times) {
  std::vector<TimedCollision> collisions;
  for (const double time : times) {
    TimedCollision& collision = collisions.emplace_back(TimedCollision{time, {}});
    for (int i = 0; i < 12; ++i) {
      collision.particles.push_back(Launch::fromAngles(211, 1, 0.53 * i + time, 0.12 * (i - 6), {0, 0, 8}));
    }
  }
  return collisions;
}

TEST(FrameSimulation, ClustersLieOnTheirTracksAtTheirCollisionsTimes) {
  for (const char* name : {"alice-run3", "sphenix-like"}) {
    const Detector detector = namedDetector(name, "conditions.drift_scale = [1.02, 0.99]");
    SimulatedPads frame = simulateFrame(detector, straight(), {kVelocity, true, 1000}, fans({20.25, 300}), 1);
    EXPECT_GT(frame.truth.clusters.size(), 16 * detector.rows.size());
    EXPECT_LT(worstMiss(frame, detector, nullptr), 0.01) << name;
    EXPECT_EQ(frame.truth.particles.at(12).collision, 1);
    EXPECT_EQ(frame.truth.particles.at(12).time, 300);
  }
}

TEST(FrameSimulation, TheMapPutsDistortedClustersBack) {
  for (const char* name : {"alice-run3", "sphenix-like"}) {
    Detector detector = namedDetector(name);
    const SimulatedPads plain = simulateFrame(detector, straight(), {kVelocity, true, 1000}, fans({20, 300}), 1);
    detector.distortions = bowedMap(detector);
    SimulatedPads frame = simulateFrame(detector, straight(), {kVelocity, true, 1000}, fans({20, 300}), 1);
    EXPECT_GT(worstMiss(frame, detector, nullptr), 1) << name;
    EXPECT_LT(worstMiss(frame, detector, detector.distortions.get()), 0.01) << name;
    EXPECT_NEAR(frame.truth.clusters.size(), plain.truth.clusters.size(), 0.1 * plain.truth.clusters.size());
    // The truth is not distorted.
    for (const TrueParticle& particle : frame.truth.particles) {
      if (particle.firstSlice < 0) continue;
      EXPECT_NEAR(particle.firstMomentum[1] / std::hypot(particle.firstMomentum[0], particle.firstMomentum[1]) *
                      (particle.firstZ - 8),
                  particle.firstY * particle.momentum[2], 0.01);
    }
  }
}

TEST(FrameSimulation, ClustersOfDifferentCollisionsMerge) {
  SimulationOptions options = straight();
  options.mergeClusters = true;
  // The second track starts 10 cm nearer to the pads, and 10 cm of drift later.
  const std::vector<TimedCollision> collisions{
      {100, {Launch::fromAngles(211, 1, 0.2, 0.3, {0, 0, 0})}},
      {100 + 10 / kVelocity, {Launch::fromAngles(211, 1, 0.2, 0.3, {0, 0, 10})}}};
  const Detector detector = namedDetector("alice-run3");
  const Truth truth = simulateFrame(detector, options, {kVelocity, true, 1000}, collisions, 1).truth;
  ASSERT_EQ(truth.clusters.size(), detector.rows.size());
  for (const ClusterOrigin& origin : truth.clusters) {
    EXPECT_EQ(std::set({origin.particle, origin.secondParticle}), std::set<std::int64_t>({0, 1}));
  }
}

TEST(FrameSimulation, AFrameHoldsWholeCollisionsUnlessItCutsTracks) {
  const Detector detector = namedDetector("alice-run3");
  SimulationOptions options{.multiplicity = 1, .collisions = 30};
  for (const bool cutsTracks : {false, true}) {
    SimulatedPads frame = simulateFrame(detector, options, FrameOptions{kVelocity, 0.03, cutsTracks}, 5);
    ASSERT_FALSE(findFault(frame.readout, detector));
    std::size_t clusters = 0;
    for (const PadBlock& block : frame.blocks()) {
      EXPECT_FALSE(findFault(block, detector, frame.readout));
      EXPECT_EQ(block.id, nullptr);
      clusters += block.count;
    }
    EXPECT_EQ(clusters, frame.truth.clusters.size());

    std::vector<TrueParticle> seen = frame.truth.particles;
    std::erase_if(seen, [](const TrueParticle& particle) { return particle.firstSlice < 0; });
    std::ranges::stable_sort(seen, {}, &TrueParticle::collision);
    EXPECT_TRUE(std::ranges::is_sorted(seen, {}, &TrueParticle::time));
    EXPECT_EQ(seen.front().time < 0, cutsTracks);
    EXPECT_EQ(seen.back().time + detector.driftLength / kVelocity > static_cast<float>(frame.readout.frameBins),
              cutsTracks);
    EXPECT_NEAR(seen.back().time, 1000, 300);
  }
}

TEST(FrameSimulation, ATriggeredEventIsTheSameByPadsAsByPosition) {
  const Detector detector = namedDetector("alice-run3");
  const SimulationOptions options{.multiplicity = 3, .flagClusters = true};
  const SimulatedEvent byPosition = simulateCollision(detector, options, 3);
  SimulatedPads byPads = simulateTriggeredPads(detector, options, {kVelocity, false, 0, 40}, 3);
  EXPECT_GT(byPads.truth.clusters.size(), 0.99 * byPosition.truth.clusters.size());
  for (const PadBlock& block : byPads.blocks()) {
    SliceClusters got;
    addPositions(block, detector, kVelocity, 40, got);
    const SliceClusters& all = byPosition.slices[block.slice];
    for (std::size_t i = 0; i < got.id.size(); ++i) {
      bool isFound = false;
      for (std::size_t j = 0; j < all.id.size(); ++j) {
        isFound |= all.row[j] == got.row[i] && std::hypot(all.y[j] - got.y[i], all.z[j] - got.z[i]) < 0.01 &&
                   all.flags[j] == got.flags[i] &&
                   byPosition.truth.clusters[all.id[j]].particle == byPads.truth.clusters[got.id[i]].particle;
      }
      EXPECT_TRUE(isFound) << "cluster " << got.id[i];
    }
  }
}

}  // namespace
}  // namespace tpctrack
