// What the tests of time frames share.
#pragma once

#include <memory>
#include <optional>

#include "tests/tracker/support.hpp"

namespace tpctrack::testing {

inline constexpr float kDriftVelocity = FrameOptions{}.driftVelocity;

/// ALICE's TPC of Run 3, with more settings.
Config run3(const std::string& toml = "");

/// Windows of two drift times, so that a frame has many seams.
inline const std::string kShortestWindows = "tracking.frame.window_clusters = 0\n";

/// Space charge that moves the inner clusters near the electrode by `amplitude` cm, and differs between the sides.
std::shared_ptr<const DistortionMap> spaceCharge(const Detector& detector, float amplitude);

/// A simulated frame, and views of it.
struct Frame {
  explicit Frame(SimulatedPads simulated) : pads(std::move(simulated)), blocks(pads.blocks()) {}
  Frame(const Config& config, double multiplicity, int collisions, std::uint64_t seed, const FrameOptions& options = {})
      : Frame(simulateFrame(config.detector, {.multiplicity = multiplicity, .collisions = collisions}, options, seed)) {
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  [[nodiscard]] EventInput input() const {
    return {.bz = pads.bz, .blocks = {}, .padBlocks = blocks, .readout = pads.readout};
  }
  /// The particle that made nine tenths of a track's clusters.
  [[nodiscard]] const TrueParticle* particleOf(const Output& output, const Track& track) const;

  SimulatedPads pads;
  std::vector<PadBlock> blocks;
};

Output track(const Frame& frame, const Config& config, const TrackerOptions& options = {});

}  // namespace tpctrack::testing
