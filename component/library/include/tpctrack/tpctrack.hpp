// tpctrack as a library: clusters in, tracks out. Units are cm, GeV, tesla and radians.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tpctrack::api {

/// In its slice's frame, and corrected for distortions.
struct Cluster {
  /// The caller's own, unique in the event. Tracks name their clusters by it.
  std::uint32_t id;
  std::uint32_t slice;
  std::uint32_t row;
  float x;
  float y;
  float z;
  float charge;
};

/// At the plane x of the frame that is the global one turned by alpha, and flying toward +x of that frame.
struct Helix {
  float alpha;
  float x;
  float y;
  float z;
  float sinPhi;
  float tanLambda;
  float qOverPt;
  /// Lower triangle, row by row, of (y, z, sinPhi, tanLambda, qOverPt): the variances are at 0, 2, 5, 9 and 14.
  std::array<float, 15> covariance;
};

struct TrackCluster {
  std::uint32_t id;
  /// The fit accepted it.
  bool used;
  /// Another track or segment passes through it too.
  bool shared;
  /// Of all the tracks that list a cluster, exactly one owns it.
  bool owned;
};

/// Fitted as a charged pion.
struct Track {
  /// At the first and the last cluster in order of flight.
  Helix first;
  Helix last;
  float chi2;
  int ndf;
  /// Closest approach to the beam line: positive when the beam passes to the right of the track, seen from +z.
  float dcaXy;
  float dcaZ;
  /// Truncated mean of charge per cm, in the input's unit of charge.
  float dEdx;
  /// False in a field too weak to bend the track: qOverPt is then 0.
  bool momentumMeasured;
  bool looper;
  bool crossesCentralElectrode;
  bool splitAtKink;
  /// In order of flight.
  std::vector<TrackCluster> clusters;
};

struct Result {
  /// By rising first.qOverPt.
  std::vector<Track> tracks;
  /// The buffers and work limits that the event exceeded. If there are any, tracks may be missing.
  std::vector<std::string> exceededLimits;
  /// Tracks and segments left out because their fit failed.
  std::uint32_t failedFits;
};

struct Options {
  /// TOML that overlays the built-in detector and settings; empty for none. Its [daemon] table has no effect here.
  std::filesystem::path config{};
  /// A name that `tpctrack backends` lists. "auto" takes the best that works.
  std::string backend = "auto";
  /// Threads that share the work of one event on a CPU, the caller's included.
  int threads = 1;
};

/// Tracks one event at a time. Several may work side by side, each called by one thread at a time.
class Tracker {
 public:
  /// Throws std::invalid_argument for a bad option or configuration, and std::runtime_error if no back end can start.
  explicit Tracker(const Options& options = {});
  ~Tracker();
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;

  /// Takes clusters in any order, and the field along z. Throws std::invalid_argument for a faulty cluster or field,
  /// which harms no later event, and std::runtime_error if the back end fails.
  Result track(std::span<const Cluster> clusters, float bz);

  /// The one that it started with.
  [[nodiscard]] std::string backend() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack::api
