// What really happened in a simulated event. Units are cm and GeV.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace tpctrack {

inline constexpr std::int64_t kNoParticle = -1;
/// The particle's time is then unknown too.
inline constexpr int kUnknownCollision = -1;

struct TrueParticle {
  std::int64_t id = 0;
  int pdg = 0;
  int charge = 0;
  /// From the collision, rather than from a decay or an interaction.
  bool primary = false;
  /// Where it was made, in the global frame.
  std::array<float, 3> vertex{};
  std::array<float, 3> momentum{};
  /// Its state at the first pad row where it left a cluster, in that slice's frame. The slice is -1 if it left none.
  int firstSlice = -1;
  int firstRow = -1;
  float firstY = 0;
  float firstZ = 0;
  std::array<float, 3> firstMomentum{};
  /// The collision that it comes from, counted from 0 within the event, and that collision's time in bins.
  int collision = kUnknownCollision;
  float time = 0;
};

struct ClusterOrigin {
  std::uint32_t cluster = 0;
  /// The particle that gave most of the charge; none for noise.
  std::int64_t particle = kNoParticle;
  /// The other particle of a merged cluster.
  std::int64_t secondParticle = kNoParticle;
};

struct Truth {
  std::vector<TrueParticle> particles;
  std::vector<ClusterOrigin> clusters;
};

}  // namespace tpctrack
