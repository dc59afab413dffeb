// What the tracker's tests share.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "component/config/config.hpp"
#include "component/validation/simulation.hpp"
#include "tracker/api/tracker.hpp"

namespace tpctrack::testing {

/// An event's output, kept past the tracker's next event.
struct Output {
  std::vector<Segment> segments;
  std::vector<std::uint32_t> segmentIds;
  std::vector<Track> tracks;
  std::vector<std::uint32_t> trackIds;
  std::vector<std::uint8_t> trackFlags;
  std::vector<Residual> residuals;
  std::vector<Collision> collisions;
  std::vector<std::string> exceeded;
  std::uint32_t retries = 0;

  explicit Output(const EventOutput& output);
  /// Whether the records and lists are the same, byte for byte.
  [[nodiscard]] bool sameAs(const Output& other) const;
  [[nodiscard]] std::span<const std::uint32_t> idsOf(const Track& track) const;
};

Config configWith(const std::string& toml);
SimulatedEvent collision(double multiplicity, std::uint64_t seed, float bz = 0.5F, const Config& config = loadConfig());
Output track(const SimulatedEvent& event, const Config& config = loadConfig(), const TrackerOptions& options = {});

/// The figures of qa, by name.
std::map<std::string, double> measure(const Config& config, const std::vector<SimulatedEvent>& events);
/// The same, over `events` collisions.
std::map<std::string, double> measure(const Config& config, const SimulationOptions& options, int events);

/// The distance from 0 that holds 68% of the values.
double widthOf(std::vector<double> values);

/// Fails the test unless every number is finite, every covariance positive definite and every list in range.
void expectSound(const Output& output);

template <class Call>
std::string failureOf(Call call) {
  try {
    call();
  } catch (const std::exception& failure) {
    return failure.what();
  }
  return "no failure";
}

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)

}  // namespace tpctrack::testing
