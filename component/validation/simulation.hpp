// A quick, seeded generator of events with truth, for any detector. Units are cm, GeV and tesla.
//
//   collisions -> particles -> flight through material and gas -> pad-row crossings -> clusters
//
// If the detector has a distortion map, clusters are moved so that the map puts them back.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "component/validation/truth.hpp"
#include "tracker/detector/detector.hpp"
#include "tracker/records/event.hpp"
#include "tracker/records/slice_clusters.hpp"
#include "tracker/records/slice_pads.hpp"

namespace tpctrack {

struct SimulationOptions {
  float bz = 0.5F;

  /// Mean charged primaries per unit of eta: about 7 in pp, 2000 in central Pb-Pb.
  double multiplicity = 7;
  /// Mean pairs from neutral decays and conversions, for each primary.
  double pairsPerPrimary = 0.1;
  double vertexSpreadZ = 5.5;

  /// Radiation lengths of the wall just inside the first row. A detector's own cylinders take its place, and 0 leaves
  /// out those and the air too.
  double wallThickness = 0.05;
  bool scattering = true;
  bool energyLoss = true;
  /// Charged pions and kaons decay to muons in flight.
  bool decays = true;

  /// Multiplies the detector's resolution; 0 puts clusters exactly on the track.
  double smearing = 1;
  double lostShare = 0.03;
  /// The share of clusters with three times the usual error.
  double outlierShare = 0.015;
  /// Noise clusters: this share of the real ones, and this many more.
  double noiseShare = 0.03;
  int noiseClusters = 150;
  /// Clusters within 2 pads and 1 cm in z become one.
  bool mergeClusters = true;

  /// In one event or time frame, each at a z of its own.
  int collisions = 1;
  /// The share of primaries that are deuterons, helium-3 or helium-4.
  double nucleusShare = 0;
  /// Mean K0s of a collision. All decay to two charged pions.
  double k0sPerCollision = 0;
  /// A crossing up to this many cm beyond its row's active end gives a cluster at that end, as cut-off charge does.
  double edgePull = 0;
  /// Whether clusters have flags: at an edge if they were pulled, and split if they were merged.
  bool flagClusters = false;

  /// The ideal case that the fit models: no wall, decays, lost clusters, outliers, noise or merging.
  static SimulationOptions clean(float bz);
};

/// A particle to shoot, in the global frame.
struct Launch {
  /// An electron (11), muon (13), pion (211), kaon (321), K0s (310), proton (2212), deuteron (1000010020), helium-3
  /// (1000020030) or helium-4 (1000020040); negative for the antiparticle.
  int pdg = 211;
  std::array<double, 3> vertex{};
  std::array<double, 3> momentum{};
  bool primary = true;

  static Launch fromAngles(int pdg, double pt, double phi, double tanLambda, std::array<double, 3> vertex = {});
};

struct SimulatedEvent {
  float bz = 0;
  /// One for each slice of the detector. Cluster ids count from 0 through the slices.
  std::vector<SliceClusters> slices;
  /// Particles and clusters are indexed by their ids. The launched particles come first, in their order.
  Truth truth;

  /// Views of `slices`, for EventInput::blocks.
  [[nodiscard]] std::vector<ClusterColumns> blocks() const { return toBlocks(slices); }
};

/// One event, of options.collisions on the detector's beam line.
SimulatedEvent simulateCollision(const Detector& detector, const SimulationOptions& options, std::uint64_t seed);

/// Just these particles and their daughters. Throws std::invalid_argument for an unknown pdg code.
SimulatedEvent simulateParticles(const Detector& detector, const SimulationOptions& options,
                                 std::span<const Launch> particles, std::uint64_t seed);

/// A time frame, or a triggered event, by pad and time.
struct SimulatedPads {
  float bz = 0;
  Readout readout;
  /// One for each slice of the detector. Cluster ids count from 0 through the slices, their rows and time.
  std::vector<SlicePads> slices;
  bool hasFlags = false;
  /// Particles and clusters are indexed by their ids. In a time frame each particle has its collision and time.
  Truth truth;

  /// Views of `slices`, for EventInput::padBlocks.
  std::vector<PadBlock> blocks();
};

struct FrameOptions {
  /// cm a time bin.
  float driftVelocity = 0.516F;
  /// The mean. With bins of 200 ns, this is 50 kHz.
  double collisionsPerBin = 0.01;
  /// If not, the frame lasts one drift longer than its collisions. If so, it is cut out of a running TPC: it ends
  /// with the time in which its collisions take place, and further ones before its start reach into it.
  bool cutsTracks = false;
};

/// The length of such frames. Throws std::invalid_argument if it is past the limit.
std::uint32_t frameBins(const Detector& detector, const SimulationOptions& options, const FrameOptions& frame);

/// A time frame of options.collisions, at random times, and numbered by rising time.
SimulatedPads simulateFrame(const Detector& detector, const SimulationOptions& options, const FrameOptions& frame,
                            std::uint64_t seed);

struct TimedCollision {
  /// In bins. It may lie outside the frame, which then cuts its tracks.
  double time = 0;
  std::vector<Launch> particles;
};

/// A time frame of just these collisions. The launched particles come first, in their order.
SimulatedPads simulateFrame(const Detector& detector, const SimulationOptions& options, const Readout& readout,
                            std::span<const TimedCollision> collisions, std::uint64_t seed);

/// The event that simulateCollision gives for this seed, less the clusters that lie beside the pads. The readout is a
/// triggered one.
SimulatedPads simulateTriggeredPads(const Detector& detector, const SimulationOptions& options, const Readout& readout,
                                    std::uint64_t seed);

}  // namespace tpctrack
