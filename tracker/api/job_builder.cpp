#include "tracker/api/job_builder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "tracker/detector/make_geometry.hpp"
#include "tracker/records/derived_settings.hpp"

namespace tpctrack {
namespace {

static_assert(kMassHypothesis == kernels::kPionMass);

kernels::Material materialOf(float scattering, float energyLoss, float straggling, float minBeta,
                             const Settings::Model& model) {
  return {scattering, energyLoss, kernels::square(straggling), 1 / kernels::square(minBeta),
          1 / kernels::square(model.unmeasuredPt)};
}

/// Without the field. The logarithm of Highland's formula is left to the scale.
kernels::TrackModel modelOf(const Detector& detector, const Settings& settings, float scatteringScale,
                            float straggling) {
  const float scattering = kernels::square(kernels::kHighlandEnergy * scatteringScale) / detector.gasRadiationLength;
  return {settings.model,
          0,
          materialOf(scattering, detector.gasEnergyLoss, straggling, settings.model.minBeta, settings.model),
          settings.link.electrodeSigmaZ,
          1 / kernels::square(settings.model.splitErrorScale),
          1 / kernels::square(settings.model.sharedErrorScale),
          1,
          settings.frame.maxGuessedHeight * detector.driftLength};
}

/// For one radiation length. Highland's logarithm is that of all the cylinders together, so that their variances add.
kernels::Material cylindersOf(const kernels::Geometry& geometry, const Settings& settings) {
  constexpr float kThinnest = 1e-3F;
  float thickness = 0;
  for (int i = 0; i < geometry.cylinderCount; ++i) thickness += geometry.cylinders[i].thickness;
  const float scale = 1 + 0.038F * kernels::roughLog(std::max(thickness, kThinnest));
  return materialOf(kernels::square(kernels::kHighlandEnergy * scale), 1, settings.fit.straggling,
                    settings.model.minBeta, settings.model);
}

kernels::DriftWindow triggeredWindow(const Detector& detector) {
  kernels::DriftWindow window{};
  // Pile-up puts clusters beyond the central electrode, so the bins reach a tenth of the drift length past it.
  window.binnedLength = 1.1F * detector.driftLength;
  window.belowZero[0] = window.binnedLength - detector.driftLength;
  window.belowZero[1] = detector.driftLength;
  window.farthestZ = kMaxCoordinate;
  window.isTimeKnown = 1;
  return window;
}

kernels::DistortionGrid gridOf(const DistortionMap& map) {
  const auto axisOf = [](const GridAxis& axis) {
    const float stepsPerCm = static_cast<float>(axis.count - 1) / (axis.last - axis.first);
    return kernels::DistortionAxis{stepsPerCm, -axis.first * stepsPerCm, axis.count};
  };
  const DistortionMap::Axes& axes = map.axes();
  return {1,
          axisOf(axes.r),
          {static_cast<float>(axes.phiCount), -axes.firstPhi / (2 * kernels::kPi), axes.phiCount},
          axisOf(axes.height),
          (axes.sides - 1) * axes.r.count * axes.phiCount * axes.height.count};
}

}  // namespace

JobBuilder::JobBuilder(const Detector& detector, const Settings& configured)
    : detector_(detector), geometry_(std::make_unique<kernels::Geometry>()) {
  checkDetector(detector);
  const Settings settings = settingsFor(detector, configured);
  kernels::makeGeometry(detector, *geometry_);
  constants_.settings = settings;
  constants_.followModel = modelOf(detector, settings, settings.follow.scatteringScale, settings.follow.straggling);
  constants_.fitModel = modelOf(detector, settings, settings.fit.scatteringScale, settings.fit.straggling);
  constants_.wall = materialOf(kernels::square(kernels::kHighlandEnergy), 1, settings.fit.straggling,
                               settings.link.wallMinBeta, settings.model);
  constants_.cylinders = cylindersOf(*geometry_, settings);
  constants_.layout.rows = geometry_->rows;
  constants_.layout.minSegmentHits = settings.select.minClusters;
}

TpctrackJob JobBuilder::build(const EventInput& event, std::size_t position, const FrameWindow* window) {
  while (held_.size() <= position) held_.emplace_back().constants = constants_;
  Held& held = held_[position];
  kernels::EventConstants& constants = held.constants;
  constants.followModel.curvatureScale = constants.fitModel.curvatureScale = curvatureScaleOf(event.bz);
  constants.layout.window = window != nullptr ? window->drift : triggeredWindow(detector_);
  constants.refitModel = constants.fitModel;
  constants.followModel.isTimeKnown = constants.refitModel.isTimeKnown = constants.layout.window.isTimeKnown;
  const DistortionMap* map = event.distortions != nullptr ? event.distortions : detector_.distortions.get();
  constants.distortionGrid = map != nullptr ? gridOf(*map) : kernels::DistortionGrid{};
  constants.peakCuts = constants.settings.collisions;
  constants.earlierOrigins = window != nullptr ? static_cast<int>(window->earlierOrigins.size()) : 0;
  if (window != nullptr) {
    constants.peakCuts.tailShare = constants.settings.frame.tailShare;
    constants.peakCuts.minSeparation = constants.settings.frame.minSeparation;
    held.runs.assign(window->runs.begin(), window->runs.end());
  } else {
    setRuns(event, held);
  }
  setBlocks(event, held);
  constants.layout.capacityScale = 1;
  TpctrackJob job{};
  job.constants = &held.constants;
  job.blocks = held.blocks.data();
  job.blockCount = held.blocks.size();
  if (window != nullptr) job.earlierOrigins = window->earlierOrigins.data();
  job.runs = held.runs.data();
  job.runCount = held.runs.size();
  if (!held.runs.empty()) {
    const auto triggerStep = [&] {
      return static_cast<std::int32_t>(std::lround(event.readout.triggerTime * kPadSteps));
    };
    job.padScale = {&detector_, window != nullptr ? window->originStep : triggerStep(),
                    event.readout.driftVelocity / kPadSteps};
  }
  if (map != nullptr) {
    job.distortionPoints = map->points().data();
    job.distortionPointCount = map->points().size();
    job.distortionSerial = map->serial();
  }
  job.task = held.task = {.findsSegments = event.findSegments,
                          .merges = event.merge,
                          .findsTimes = window != nullptr,
                          .isDistorted = map != nullptr};
  if (!event.findSegments) held.given.describe(event, detector_.sliceCount(), held.constants, job);
  return job;
}

float JobBuilder::curvatureScaleOf(float bz) const {
  constexpr float kGevPerTeslaCm = 0.00299792458F;
  if (!(std::abs(bz) <= kMaxField)) {
    throw std::invalid_argument("the field is " + std::to_string(bz) + " T, not a number within " +
                                std::to_string(static_cast<int>(kMaxField)) + " T of 0");
  }
  return std::abs(bz) < constants_.settings.model.minField ? 0 : -kGevPerTeslaCm * bz;
}

void JobBuilder::setRuns(const EventInput& event, Held& held) const {
  held.runs.clear();
  if (event.readout.isContinuous) throw std::invalid_argument("a time frame is tracked by itself");
  if (event.padBlocks.empty()) return;
  if (const auto fault = findFault(event.readout, detector_)) throw std::invalid_argument(*fault);
  for (const PadBlock& block : event.padBlocks) {
    const bool isKnown = block.slice < static_cast<std::uint32_t>(detector_.sliceCount());
    if (isKnown && (block.slice < event.firstSlice || block.slice > event.lastSlice)) continue;
    if (const auto fault = findFault(block, detector_, event.readout)) throw std::invalid_argument(*fault);
    forEachRun(block, [&](const PadRun& run) { held.runs.push_back(run); });
  }
  if (!std::ranges::is_sorted(held.runs, {}, &PadRun::slice)) std::ranges::sort(held.runs, {}, &PadRun::slice);
}

void JobBuilder::setBlocks(const EventInput& event, Held& held) const {
  std::array<std::uint64_t, kernels::kSliceCapacity> clusters{};
  held.blocks.clear();
  for (const ClusterColumns& block : event.blocks) {
    if (block.slice >= static_cast<std::uint32_t>(detector_.sliceCount())) {
      throw std::invalid_argument(findFault(block, detector_).value_or(""));
    }
    if (block.count == 0 || block.slice < event.firstSlice || block.slice > event.lastSlice) continue;
    held.blocks.push_back(block);
    clusters.at(block.slice) += block.count;
  }
  for (const PadRun& run : held.runs) clusters.at(run.slice) += run.count;
  std::ranges::sort(held.blocks, {}, &ClusterColumns::slice);

  const auto refuse = [](const std::string& what, std::uint32_t limit) {
    throw std::invalid_argument(what + " has more than the limit of " + std::to_string(limit) + " clusters");
  };
  std::uint64_t total = 0;
  for (int slice = 0; slice < kernels::kSliceCapacity; ++slice) {
    if (clusters.at(slice) > kMaxClustersPerSlice) refuse("slice " + std::to_string(slice), kMaxClustersPerSlice);
    total += clusters.at(slice);
    held.constants.layout.sliceStart[slice + 1] = static_cast<int>(total);
  }
  if (total > kMaxClustersPerEvent) refuse("the event", kMaxClustersPerEvent);
}

void JobBuilder::throwFault() const {
  for (const ClusterColumns& block : held_.front().blocks) {
    if (const auto fault = findFault(block, detector_)) throw std::invalid_argument(*fault);
  }
  if (!held_.front().task.findsSegments) {
    throw std::invalid_argument("a segment lists a cluster of a cell that is past the limit grid_cell");
  }
  throw std::invalid_argument("the clusters changed while they were tracked");
}

}  // namespace tpctrack
