// The public types are copies of the tracker's own, so that those stay free to change.
#include <algorithm>
#include <bit>
#include <cstddef>
#include <stdexcept>

#include "component/config/config.hpp"
#include "component/config/distortion_file.hpp"
#include "tpctrack/tpctrack.hpp"
#include "tracker/api/tracker.hpp"
#include "tracker/records/slice_clusters.hpp"

namespace tpctrack::api {
namespace {

static_assert(kAtEdge == kReadoutEdge && kSplit == kReadoutSplit);
static_assert(kPadSplitInPad == tpctrack::kPadSplitInPad && kPadSplitInTime == tpctrack::kPadSplitInTime &&
              kPadAtEdge == tpctrack::kPadAtEdge && kPadSingle == tpctrack::kPadSingle);
static_assert(sizeof(PadCluster) == sizeof(tpctrack::PadCluster) &&
                  offsetof(PadCluster, padSteps) == offsetof(tpctrack::PadCluster, padSteps) &&
                  offsetof(PadCluster, charge) == offsetof(tpctrack::PadCluster, charge),
              "the tracker reads the caller's clusters where they lie");

tpctrack::PadBlock viewOf(const PadBlock& block) {
  const auto fault = [&](const std::string& cause) {
    return std::invalid_argument("slice " + std::to_string(block.slice) + " has " +
                                 std::to_string(block.clusters.size()) + " clusters, " + cause);
  };
  if (block.clusters.size() > kMaxClustersPerFrame)
    throw fault("and the limit is " + std::to_string(kMaxClustersPerFrame));
  if (!block.ids.empty() && block.ids.size() != block.clusters.size()) {
    throw fault("but " + std::to_string(block.ids.size()) + " ids");
  }
  return {.slice = block.slice,
          .count = static_cast<std::uint32_t>(block.clusters.size()),
          .rowCounts = block.rowCounts.data(),
          .rows = static_cast<std::uint32_t>(block.rowCounts.size()),
          .clusters = reinterpret_cast<const tpctrack::PadCluster*>(block.clusters.data()),
          .id = block.ids.empty() ? nullptr : block.ids.data(),
          .firstId = block.firstId,
          .hasFlags = block.hasFlags};
}

Helix toHelix(const TrackParameters& from) {
  return {from.alpha,  from.x,         from.y,       from.z,
          from.sinPhi, from.tanLambda, from.qOverPt, std::to_array(from.covariance)};
}

Collision toCollision(const tpctrack::Collision& from) {
  return {from.x,          from.y,    from.z,        std::to_array(from.covariance), from.chi2, from.ndf,
          from.trackCount, from.time, from.sigmaTime};
}

std::vector<Residual> residualsOf(const tpctrack::Track& track, const EventOutput& output) {
  if (output.residuals.empty()) return {};
  std::vector<Residual> residuals;
  residuals.reserve(track.clusterCount);
  for (const tpctrack::Residual& from : output.residuals.subspan(track.firstCluster, track.clusterCount)) {
    residuals.push_back({from.y, from.z, from.sigmaY, from.sigmaZ});
  }
  return residuals;
}

Track toTrack(const tpctrack::Track& from, const EventOutput& output) {
  std::vector<TrackCluster> clusters(from.clusterCount);
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    const std::uint8_t flags = output.trackClusterFlags[from.firstCluster + i];
    clusters[i] = {.id = output.trackClusterIds[from.firstCluster + i],
                   .used = (flags & kClusterUsed) != 0,
                   .shared = (flags & kClusterShared) != 0,
                   .owned = (flags & kClusterOwned) != 0};
  }
  return {.first = toHelix(from.first),
          .last = toHelix(from.last),
          .chi2 = from.chi2,
          .ndf = from.ndf,
          .dcaXy = from.dcaXy,
          .dcaZ = from.dcaZ,
          .dEdx = from.dEdx,
          .momentumMeasured = (from.flags & kMomentumNotMeasured) == 0,
          .looper = (from.flags & kLooper) != 0,
          .crossesCentralElectrode = (from.flags & kCrossesCentralElectrode) != 0,
          .splitAtKink = (from.flags & kSplitAtKink) != 0,
          .clusters = std::move(clusters),
          .beam = toHelix(from.beam),
          .mass = from.mass,
          .chargeNumber = from.chargeNumber,
          .collision = from.collision,
          .residuals = residualsOf(from, output),
          .time = from.time.time,
          .sigmaTime = from.time.sigma,
          .earliestTime = from.time.earliest,
          .latestTime = from.time.latest,
          .cutByFrame = (from.flags & kCutByFrame) != 0};
}

Result toResult(const EventOutput& output) {
  Result result{{}, {output.exceededLimits.begin(), output.exceededLimits.end()}, output.failedFits};
  result.tracks.reserve(output.tracks.size());
  for (const tpctrack::Track& track : output.tracks) result.tracks.push_back(toTrack(track, output));
  for (const tpctrack::Collision& collision : output.collisions) result.collisions.push_back(toCollision(collision));
  return result;
}

std::optional<std::string> ifGiven(const std::string& name) {
  return name.empty() ? std::nullopt : std::optional(name);
}

Config configOf(const Options& options) {
  Config config = loadConfig(ifGiven(options.config),
                             {ifGiven(options.detector), ifGiven(options.fieldMap), ifGiven(options.distortions)});
  if (options.residuals) config.settings.output.residuals = 1;
  return config;
}

}  // namespace

PadCluster PadCluster::of(double pad, double time, double charge, std::uint8_t flags) {
  return std::bit_cast<PadCluster>(tpctrack::PadCluster::of(pad, time, charge, flags));
}

float PadCluster::pad() const { return std::bit_cast<tpctrack::PadCluster>(*this).pad(); }
float PadCluster::time() const { return std::bit_cast<tpctrack::PadCluster>(*this).time(); }
std::uint8_t PadCluster::flags() const { return std::bit_cast<tpctrack::PadCluster>(*this).flags(); }

struct Tracker::State {
  State(const Config& config, const Options& options)
      : tracker(config.detector, config.settings, {.backend = options.backend, .threads = options.threads}),
        detector(config.detector),
        slices(config.detector.sliceCount()) {}

  tpctrack::Tracker tracker;
  Detector detector;
  /// Null leaves the detector's in force.
  std::shared_ptr<const DistortionMap> distortions;
  /// Kept for their memory.
  std::vector<SliceClusters> slices;
};

Tracker::Tracker(const Options& options) : state_(std::make_unique<State>(configOf(options), options)) {}

Tracker::~Tracker() = default;
Tracker::Tracker(Tracker&& other) noexcept = default;
Tracker& Tracker::operator=(Tracker&& other) noexcept = default;

Result Tracker::track(std::span<const Cluster> clusters, float bz) {
  std::vector<SliceClusters>& slices = state_->slices;
  for (SliceClusters& slice : slices) slice.clear();
  const bool flagged = std::ranges::any_of(clusters, [](const Cluster& cluster) { return cluster.flags.has_value(); });
  for (const Cluster& cluster : clusters) {
    if (cluster.slice >= slices.size()) {
      throw std::invalid_argument("cluster " + std::to_string(cluster.id) + ": slice " + std::to_string(cluster.slice) +
                                  " is outside 0 to " + std::to_string(slices.size() - 1));
    }
    slices[cluster.slice].add({cluster.id, cluster.row, cluster.x, cluster.y, cluster.z, cluster.charge});
    if (flagged) slices[cluster.slice].flags.push_back(cluster.flags.value_or(0));
  }
  const std::vector<ClusterColumns> blocks = toBlocks(slices);
  return toResult(state_->tracker.track({.bz = bz, .blocks = blocks, .distortions = state_->distortions.get()}));
}

Result Tracker::trackPads(std::span<const PadBlock> blocks, float bz, const Readout& readout) {
  std::vector<tpctrack::PadBlock> views(blocks.size());
  std::ranges::transform(blocks, views.begin(), viewOf);
  return toResult(state_->tracker.track(
      {.bz = bz,
       .blocks = {},
       .padBlocks = views,
       .readout = {readout.driftVelocity, readout.continuous, readout.frameBins, readout.triggerTime},
       .distortions = state_->distortions.get()}));
}

void Tracker::changeDistortions(const std::filesystem::path& file) {
  state_->distortions = file.empty() ? nullptr : readDistortionMap(file, &state_->detector);
}

std::string Tracker::backend() const { return state_->tracker.backend(); }

}  // namespace tpctrack::api
