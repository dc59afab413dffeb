// tpctrack as a library: clusters in, tracks out. Units are cm, GeV, tesla, radians and time bins.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tpctrack::api {

/// Bits of Cluster::flags. Either widens the cluster's errors.
inline constexpr std::uint8_t kAtEdge = 1;
inline constexpr std::uint8_t kSplit = 2;

/// In its slice's frame. It is corrected for distortions already, unless the tracker has a map of them.
struct Cluster {
  /// The caller's own, unique in the event. Tracks name their clusters by it.
  std::uint32_t id;
  std::uint32_t slice;
  std::uint32_t row;
  float x;
  float y;
  float z;
  float charge;
  /// If no cluster of the event has them, those near a row's end are taken to be at an edge. Otherwise none means 0.
  std::optional<std::uint8_t> flags{};
};

/// Bits of PadCluster::flags(). The first three widen the cluster's errors.
inline constexpr std::uint8_t kPadSplitInPad = 1;
inline constexpr std::uint8_t kPadSplitInTime = 2;
inline constexpr std::uint8_t kPadAtEdge = 4;
inline constexpr std::uint8_t kPadSingle = 8;

/// A cluster as a TPC reads it out, in 8 bytes. Pads count from 0, at a pad's middle.
struct PadCluster {
  /// 64 times the time bin in the low 24 bits, and the flags above them.
  std::uint32_t timeAndFlags;
  /// 64 times the pad.
  std::uint16_t padSteps;
  std::uint16_t charge;

  /// Rounds each number to its step. Throws std::invalid_argument, which names the one that the record cannot hold.
  static PadCluster of(double pad, double time, double charge, std::uint8_t flags = 0);

  [[nodiscard]] float pad() const;
  [[nodiscard]] float time() const;
  [[nodiscard]] std::uint8_t flags() const;
};

/// Clusters of one slice, which stay in the caller's memory. A slice may have any number of blocks.
struct PadBlock {
  std::uint32_t slice;
  /// The number of clusters in each row, from row 0. Rows after the last are empty.
  std::span<const std::uint32_t> rowCounts;
  /// Row after row. Within a row they are best in order of time: a time frame's block that is not gets copied.
  std::span<const PadCluster> clusters;
  /// The caller's own, unique in the event, beside `clusters`. If it is empty, the ids count up from firstId.
  std::span<const std::uint32_t> ids{};
  std::uint32_t firstId = 0;
  /// If not, a cluster near its row's end counts as at an edge.
  bool hasFlags = false;
};

/// What turns clusters' times into z.
struct Readout {
  /// cm a time bin.
  float driftVelocity;
  /// Whether the event is a time frame, in which each track's time is to be found.
  bool continuous = false;
  /// Of a time frame: its clusters' times lie below this.
  std::uint32_t frameBins = 0;
  /// Of a triggered event: when its collision took place.
  float triggerTime = 0;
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

/// A cluster less its track, which is fitted without that cluster, at the cluster's x in its slice's frame. The errors
/// are the cluster's and the track's together. All four are 0 for a cluster that is not used.
struct Residual {
  float y;
  float z;
  float sigmaY;
  float sigmaZ;
};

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
  /// At the closest approach to the beam line, with the material on the way undone. Its frame is along the track, so
  /// sinPhi is 0, and the variances of y and z are those of dcaXy and dcaZ.
  Helix beam{};
  /// What the fit took the particle for, from its dE/dx. Its pt is chargeNumber / |qOverPt|.
  float mass = 0;
  int chargeNumber = 1;
  /// Its index in Result::collisions, or -1.
  int collision = -1;
  /// Beside `clusters` if Options::residuals or the configuration asks for them, and otherwise empty.
  std::vector<Residual> residuals{};
  /// When the particle was made, from its time frame's start. Every z of the track is as if this was right. In a
  /// triggered event it is 0, as are the next three.
  float time = 0;
  float sigmaTime = 0;
  /// The range that leaves all its clusters inside the drift volume.
  float earliestTime = 0;
  float latestTime = 0;
  /// It comes up to its time frame's start or end, and may go on beyond it.
  bool cutByFrame = false;
};

/// A point near the beam line from which tracks come, in the global frame.
struct Collision {
  float x;
  float y;
  float z;
  /// Lower triangle, row by row, of (x, y, z): the variances are at 0, 2 and 5.
  std::array<float, 6> covariance;
  float chi2;
  int ndf;
  /// Those that name it as theirs.
  int trackCount;
  /// From its time frame's start. In a triggered event both are 0.
  float time = 0;
  float sigmaTime = 0;
};

struct Result {
  /// By rising first.qOverPt, in a time frame window by window.
  std::vector<Track> tracks;
  /// The buffers and work limits that the event exceeded. If there are any, tracks may be missing.
  std::vector<std::string> exceededLimits;
  /// Tracks and segments left out because their fit failed.
  std::uint32_t failedFits;
  /// By rising z, or in a time frame by rising time.
  std::vector<Collision> collisions{};
};

struct Options {
  /// TOML that overlays the built-in detector and settings; empty for none. Its [daemon] table has no effect here.
  std::filesystem::path config{};
  /// A name that `tpctrack backends` lists. "auto" takes the best that works.
  std::string backend = "auto";
  /// Threads that share the work of one event on a CPU, the caller's included.
  int threads = 1;
  /// A built-in detector's name, or a detector file, in place of the one that `config` names; empty for that one.
  std::string detector{};
  /// CSV with the columns r, z, br and bz, in place of the configuration's map; empty for none.
  std::filesystem::path fieldMap{};
  /// Fills Track::residuals, at the cost of a second, slower fit.
  bool residuals = false;
  /// CSV with the columns side, r, phi, z, dr, drphi and dz, in place of the configuration's map; empty for none.
  std::filesystem::path distortions{};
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
  /// The same for clusters by pad and time: a triggered event, or a time frame of up to 2^27 clusters.
  Result trackPads(std::span<const PadBlock> blocks, float bz, const Readout& readout);

  /// Reads a map, as for Options::distortions, that holds from the next event on. An empty path goes back to the one
  /// that it started with. Throws std::invalid_argument for a bad file, and the earlier map then stays.
  void changeDistortions(const std::filesystem::path& file);

  /// The one that it started with.
  [[nodiscard]] std::string backend() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The helix at the plane x of the frame that is turned by alpha, where it crosses toward +x, at most half a turn
/// forward or back; nothing if it does not get there. The field is taken to be uniform, and no material is counted.
std::optional<Helix> toPlane(const Helix& helix, float alpha, float x, float bz);

enum class Heading { kOutward, kInward };

/// As toPlane, where it crosses that distance from the z axis. In the new frame y is 0, and x is the radius, or its
/// negative if inward.
std::optional<Helix> toRadius(const Helix& helix, float radius, float bz, Heading heading = Heading::kOutward);

/// Global x, y and z.
std::array<float, 3> position(const Helix& helix);

/// Global px, py and pz; all 0 if qOverPt is, as it is without a field.
std::array<float, 3> momentum(const Helix& helix, int chargeNumber = 1);

}  // namespace tpctrack::api
