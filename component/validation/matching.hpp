// Which particle each track follows, and how well each particle was found. `tpctrack qa --help` has the definitions.
#pragma once

#include <span>
#include <vector>

#include "component/validation/truth.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack {

/// One event's input, truth and tracks.
struct QaEvent {
  float bz;
  std::span<const ClusterColumns> blocks;
  const Truth& truth;
  std::span<const Track> tracks;
  std::span<const std::uint32_t> trackClusterIds;
  std::span<const std::uint8_t> trackClusterFlags;
  /// False for a result of an earlier release, whose tracks have no parameters at the beam line and no collisions.
  bool hasBeam = false;
  std::span<const Collision> collisions{};
  std::span<const PadBlock> padBlocks{};
  Readout readout{};
};

/// What the definitions ask for. They shrink with the rows of a detector that has few.
struct RowThresholds {
  explicit RowThresholds(const Detector& detector);

  /// Rows of a particle that can be found.
  int findable;
  /// Used clusters of a track that finds it, or is fake.
  int found;
  /// Rows of a particle whose fit is judged.
  int fit;
};

struct ParticleMatch {
  /// The rows in which it dominates a cluster.
  int rows = 0;
  /// Of any length.
  int trueTracks = 0;
  /// Of those that are long enough, the one with the most of its rows, the last of equals; -1 if there is none.
  int bestTrack = -1;
  /// Merged clusters that it does not dominate count too, so this can exceed `rows`.
  int rowsOnBestTrack = 0;
};

enum class TrackVerdict { kTooShort, kTrue, kFake };

struct EventMatch {
  /// In the order of the truth's particles.
  std::vector<ParticleMatch> particles;
  std::vector<TrackVerdict> tracks;
  std::uint64_t clusters = 0;
  std::uint64_t clustersOnTrueTracks = 0;
};

/// Throws std::runtime_error if a track names a cluster that the event does not have.
EventMatch matchEvent(const QaEvent& event, const RowThresholds& thresholds);

}  // namespace tpctrack
