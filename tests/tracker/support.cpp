#include "tests/tracker/support.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "component/validation/qa.hpp"

namespace tpctrack::testing {
namespace {

template <class T>
std::vector<T> copyOf(std::span<const T> values) {
  return {values.begin(), values.end()};
}

template <class T>
bool sameBytes(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

/// By Cholesky's method in double precision, which shares nothing with the tracker's own check.
bool isPositiveDefinite(const float (&packed)[15]) {
  double lower[5][5] = {};
  for (int i = 0, at = 0; i < 5; ++i) {
    for (int j = 0; j <= i; ++j, ++at) {
      double rest = packed[at];
      for (int k = 0; k < j; ++k) rest -= lower[i][k] * lower[j][k];
      if (i == j && !(rest > 0)) return false;
      lower[i][j] = i == j ? std::sqrt(rest) : rest / lower[j][j];
    }
  }
  return true;
}

bool isSound(const TrackParameters& p) {
  return std::isfinite(p.alpha + p.x + p.y + p.z + p.tanLambda + p.qOverPt) && std::abs(p.sinPhi) < 1 &&
         isPositiveDefinite(p.covariance);
}

}  // namespace

Output::Output(const EventOutput& output)
    : segments(copyOf(output.segments)),
      segmentIds(copyOf(output.segmentClusterIds)),
      tracks(copyOf(output.tracks)),
      trackIds(copyOf(output.trackClusterIds)),
      trackFlags(copyOf(output.trackClusterFlags)),
      residuals(copyOf(output.residuals)),
      collisions(copyOf(output.collisions)),
      exceeded(output.exceededLimits.begin(), output.exceededLimits.end()),
      retries(output.retries) {}

bool Output::sameAs(const Output& other) const {
  return sameBytes(segments, other.segments) && segmentIds == other.segmentIds && sameBytes(tracks, other.tracks) &&
         trackIds == other.trackIds && trackFlags == other.trackFlags && sameBytes(residuals, other.residuals) &&
         sameBytes(collisions, other.collisions) && exceeded == other.exceeded;
}

std::span<const std::uint32_t> Output::idsOf(const Track& track) const {
  return std::span(trackIds).subspan(track.firstCluster, track.clusterCount);
}

Config configWith(const std::string& toml) { return parseConfig(toml, "test.toml"); }

SimulatedEvent collision(double multiplicity, std::uint64_t seed, float bz, const Config& config) {
  return simulateCollision(config.detector, {.bz = bz, .multiplicity = multiplicity}, seed);
}

Output track(const SimulatedEvent& event, const Config& config, const TrackerOptions& options) {
  Tracker tracker(config.detector, config.settings, options);
  return Output(tracker.track({.bz = event.bz, .blocks = event.blocks()}));
}

std::map<std::string, double> measure(const Config& config, const SimulationOptions& options, int events) {
  std::vector<SimulatedEvent> collisions;
  for (int seed = 0; seed < events; ++seed) collisions.push_back(simulateCollision(config.detector, options, seed));
  return measure(config, collisions);
}

std::map<std::string, double> measure(const Config& config, const std::vector<SimulatedEvent>& events) {
  Tracker tracker(config.detector, config.settings);
  Qa qa(config.detector);
  for (const SimulatedEvent& event : events) {
    const std::vector<ClusterColumns> blocks = event.blocks();
    const EventOutput output = tracker.track({.bz = event.bz, .blocks = blocks});
    qa.add({event.bz, blocks, event.truth, output.tracks, output.trackClusterIds, output.trackClusterFlags});
  }
  std::map<std::string, double> figures;
  for (const Figure& figure : qa.overall()) {
    figures[figure.name] = std::visit([](auto value) { return static_cast<double>(value); }, figure.value);
  }
  return figures;
}

double widthOf(std::vector<double> values) {
  std::ranges::sort(values, {}, [](double value) { return std::abs(value); });
  return std::abs(values.at(values.size() * 68 / 100));
}

void expectSound(const Output& output) {
  for (const Segment& segment : output.segments) {
    ASSERT_TRUE(isSound(segment.parameters) && std::isfinite(segment.chi2 + segment.time));
    ASSERT_LE(segment.firstCluster + segment.clusterCount, output.segmentIds.size());
    ASSERT_LT(segment.parent, static_cast<int>(output.segments.size()));
  }
  for (const Track& track : output.tracks) {
    ASSERT_TRUE(isSound(track.first) && isSound(track.last));
    ASSERT_TRUE(std::isfinite(track.chi2 + track.dcaXy + track.dcaZ + track.dEdx));
    for (const float value : std::bit_cast<std::array<float, 22>>(track.beam)) ASSERT_TRUE(std::isfinite(value));
    for (const int variance : {0, 2, 5, 9, 14}) ASSERT_GT(track.beam.covariance[variance], 0);
    ASSERT_TRUE(track.collision >= -1 && track.collision < std::ssize(output.collisions));
    ASSERT_TRUE(std::isfinite(track.time.earliest + track.time.latest + track.time.sigma));
    ASSERT_TRUE(track.time.earliest <= track.time.time && track.time.time <= track.time.latest);
    ASSERT_LE(track.firstCluster + track.clusterCount, output.trackIds.size());
  }
}

}  // namespace tpctrack::testing
