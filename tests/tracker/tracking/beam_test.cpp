// Tracks at the beam line, their collisions, and their clusters' residuals.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/tracker/support.hpp"

namespace tpctrack::testing {
namespace {

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

std::vector<Launch> fan(int pdg, double pt, int count, std::array<double, 3> vertex) {
  std::vector<Launch> particles;
  for (int i = 0; i < count; ++i) {
    particles.push_back(Launch::fromAngles(i % 2 == 0 ? pdg : -pdg, pt, 2.4 * i, 1.4 * i / count - 0.7, vertex));
  }
  return particles;
}

Output shoot(const Config& config, const std::vector<Launch>& particles, float bz = 0.5F) {
  return track(simulateParticles(config.detector, {.bz = bz, .decays = false}, particles, 1), config);
}

TEST(BeamLine, TheMaterialIsUndoneForEachKindOfParticle) {
  const Config config = configWith("conditions.beam = [0.5, -0.3]");
  for (const auto& [pdg, pt] : {std::pair(211, 0.3), {2212, 0.45}, {211, 2.0}}) {
    std::vector<double> atBeam, atFirstCluster, pullXy, pullZ;
    for (const Track& one : shoot(config, fan(pdg, pt, 300, {0.5, -0.3, 4})).tracks) {
      if (one.clusterCount < 100) continue;
      atBeam.push_back(1 / std::abs(one.beam.qOverPt * pt) - 1);
      atFirstCluster.push_back(1 / std::abs(one.first.qOverPt * pt) - 1);
      pullXy.push_back(one.dcaXy / std::sqrt(one.beam.covariance[0]));
      pullZ.push_back((one.dcaZ - 4) / std::sqrt(one.beam.covariance[2]));
      const float beamY = -0.3F * std::cos(one.beam.alpha) - 0.5F * std::sin(one.beam.alpha);
      ASSERT_NEAR(one.beam.y - beamY, one.dcaXy, 0.002);
    }
    EXPECT_NEAR(medianOf(atBeam), 0, pdg == 211 ? 0.002 : 0.01) << pdg << " " << pt;
    EXPECT_TRUE(pt > 1 || medianOf(atFirstCluster) < -0.01);
    EXPECT_NEAR(widthOf(pullXy), 1, 0.2) << pdg << " " << pt;
    EXPECT_NEAR(widthOf(pullZ), 1, 0.2) << pdg << " " << pt;
  }
}

TEST(BeamLine, ACylinderCountsWhereverItLiesAgainstTheGasAndTheOthers) {
  Config config = loadConfig();
  const SimulatedEvent event =
      simulateParticles(config.detector, SimulationOptions::clean(0.5F), fan(211, 0.5, 40, {}), 1);
  for (const float radius : {78.9F, 79.0F, 82.0F}) {
    config.detector.cylinders = {{radius, 0.01F, 0.005F}, {radius, 0.01F, 0.005F}};
    for (const Track& one : track(event, config).tracks) {
      EXPECT_NEAR(1 / std::abs(one.beam.qOverPt) - 1 / std::abs(one.first.qOverPt), 0.0105, 0.001) << radius;
    }
  }
}

TEST(Collisions, SeveralInOneEventAreToldApartAndGetTheirOwnTracks) {
  const std::vector<std::pair<double, int>> truth{{-12, 8}, {-3, 150}, {1, 40}, {4.5, 40}};
  std::vector<Launch> particles;
  for (const auto& [z, count] : truth) {
    std::ranges::copy(fan(211, 0.6 + 0.001 * count + 0.01 * z, count, {0.2, 0.1, z}), std::back_inserter(particles));
  }
  for (const float bz : {0.5F, 0.0F}) {
    const Output output = shoot(configWith(bz == 0 ? "tracking.model.unmeasured_pt = 0.6" : ""), particles, bz);
    ASSERT_EQ(output.collisions.size(), truth.size()) << bz;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      const Collision& found = output.collisions[i];
      EXPECT_NEAR(found.x, 0.2, 4 * std::sqrt(found.covariance[0]));
      EXPECT_NEAR(found.y, 0.1, 4 * std::sqrt(found.covariance[2]));
      EXPECT_NEAR(found.z, truth[i].first, 4 * std::sqrt(found.covariance[5]));
      EXPECT_LT(found.covariance[5], 0.04);
      EXPECT_EQ(found.trackCount, std::ranges::count(output.tracks, static_cast<int>(i), &Track::collision));
      EXPECT_NEAR(found.trackCount, truth[i].second, 0.12 * truth[i].second + 1);
    }
  }
}

TEST(Collisions, ACentralOneIsFoundOnceAndADecayIsNone) {
  EXPECT_EQ(track(collision(1000, 4)).collisions.size(), 1);
  const Output pair = shoot(loadConfig(), fan(211, 1, 2, {0, 0, 3}));
  ASSERT_EQ(pair.tracks.size(), 2);
  EXPECT_TRUE(pair.collisions.empty());
  EXPECT_EQ(pair.tracks[0].collision, -1);
}

TEST(Residuals, AreUnbiasedHaveUnitPullsAndChangeNoTrack) {
  const Config config = configWith("tracking.output.residuals = 1");
  SimulationOptions options = SimulationOptions::clean(0.5F);
  options.multiplicity = 60;
  SimulatedEvent event = simulateCollision(config.detector, options, 1);
  // A row that is out of line shows all of its shift only if its clusters do not pull the track.
  constexpr float kShift = 0.1F;
  std::vector<std::uint32_t> rowOf(event.truth.clusters.size());
  for (SliceClusters& slice : event.slices) {
    for (std::size_t i = 0; i < slice.id.size(); ++i) {
      rowOf[slice.id[i]] = slice.row[i];
      slice.z[i] += slice.row[i] == 0 ? kShift : 0;
    }
  }
  const Output output = track(event, config);
  ASSERT_EQ(output.residuals.size(), output.trackIds.size());
  std::vector<double> pullY, pullZ, shifted;
  for (std::size_t i = 0; i < output.residuals.size(); ++i) {
    const Residual& residual = output.residuals[i];
    ASSERT_EQ(residual.sigmaY > 0, (output.trackFlags[i] & kClusterUsed) != 0);
    if (residual.sigmaY == 0) continue;
    pullY.push_back(residual.y / residual.sigmaY);
    pullZ.push_back(residual.z / residual.sigmaZ);
    if (rowOf[output.trackIds[i]] == 0) shifted.push_back(residual.z);
  }
  EXPECT_NEAR(widthOf(pullY), 1, 0.07);
  EXPECT_NEAR(widthOf(pullZ), 1, 0.07);
  EXPECT_NEAR(medianOf(shifted), kShift, 0.025);
  Output plain = track(event);
  EXPECT_TRUE(plain.residuals.empty());
  plain.residuals = output.residuals;
  EXPECT_TRUE(plain.sameAs(output));
}

}  // namespace
}  // namespace tpctrack::testing
