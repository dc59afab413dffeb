#include "tracker/api/frame_windows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "tracker/lanes/crew.hpp"

namespace tpctrack {
namespace {

constexpr int kPeriodsPerDrift = 4;
/// A window's carried clusters span at most a drift time and a period, and it must bring enough new ones to get on.
constexpr int kCarriedPeriods = kPeriodsPerDrift + 1;
constexpr int kFewestPeriods = 2 * kPeriodsPerDrift;
/// cm. Two windows may measure one collision's time this far apart, and neither must leave it to the other.
constexpr float kSeamDoubt = 2;

void refuseIf(const std::optional<std::string>& fault) {
  if (fault) throw std::invalid_argument(*fault);
}

void checkFrame(const EventInput& frame, const Detector& detector) {
  refuseIf(findFault(frame.readout, detector));
  const bool takesAll =
      frame.firstSlice == 0 && frame.lastSlice >= static_cast<std::uint32_t>(detector.sliceCount() - 1);
  if (!frame.merge || !frame.findSegments || !takesAll) {
    throw std::invalid_argument(
        "a time frame is tracked whole: it cannot be split between slice trackers and a merger");
  }
  if (std::ranges::any_of(frame.blocks, [](const ClusterColumns& block) { return block.count > 0; })) {
    throw std::invalid_argument("a time frame's clusters must be given by pad and time, and some are by x, y and z");
  }
  std::uint64_t clusters = 0;
  for (const PadBlock& block : frame.padBlocks) clusters += block.count;
  if (clusters > kMaxClustersPerFrame) {
    throw std::invalid_argument("the time frame has more than the limit of " + std::to_string(kMaxClustersPerFrame) +
                                " clusters");
  }
}

std::uint32_t timeAt(const PadRun& run, std::size_t index) { return timeStepsAt(run.clusters, index); }

bool isInOrder(const PadRun& run) {
  int falls = 0;
  for (std::size_t i = 1; i < run.count; ++i) falls |= static_cast<int>(timeAt(run, i) < timeAt(run, i - 1));
  return falls == 0;
}

/// Of a run that is in order.
std::uint32_t clustersBefore(const PadRun& run, std::uint32_t step) {
  return kernels::countWhile(static_cast<int>(run.count), [&](int i) { return timeAt(run, i) < step; });
}

std::span<const kernels::CarriedCluster> ofSlice(std::span<const kernels::CarriedCluster> carried, int slice) {
  const auto firstOf = [&](int wanted) {
    return std::ranges::lower_bound(carried, wanted, {}, [](const auto& cluster) { return cluster.tag.slice(); });
  };
  return {firstOf(slice), firstOf(slice + 1)};
}

}  // namespace

FrameWindows::FrameWindows(const EventInput& frame, const Detector& detector, const Settings::Frame& cuts,
                           TaskSharer& sharer)
    : detector_(detector),
      cuts_(cuts),
      readout_(frame.readout),
      sharer_(sharer),
      slices_(detector.sliceCount()),
      seamStep_(-std::numeric_limits<float>::max()),
      carried_(detector.sliceCount()),
      input_{.bz = frame.bz, .blocks = {}, .readout = frame.readout, .distortions = frame.distortions} {
  checkFrame(frame, detector);
  const Conditions& conditions = detector.conditions;
  for (int side = 0; side < detector.sides; ++side) {
    const float length = detector.driftLength + (side == 0 ? 1.0F : -1.0F) * conditions.zOffset.at(side);
    window_.drift.fullDrift[side] = std::max(length, detector.driftLength / 2) / conditions.driftScale.at(side);
  }
  driftSteps_ = std::ranges::max(window_.drift.fullDrift) / readout_.driftVelocity * kPadSteps;
  periodSteps_ = static_cast<std::uint32_t>(std::ceil(driftSteps_ / kPeriodsPerDrift));
  periods_ = static_cast<int>((readout_.frameBins * kPadSteps + periodSteps_ - 1) / periodSteps_);
  mostInPeriod_ = std::min(kMaxClustersPerSlice, kMaxClustersPerEvent / detector.sliceCount()) / kFewestPeriods;

  clustersByPeriod_.resize(static_cast<std::size_t>(periods_) * detector_.sliceCount());
  std::vector<std::vector<const PadBlock*>> blocksOfSlice(slices_.size());
  for (const PadBlock& block : frame.padBlocks) {
    if (block.slice >= slices_.size()) refuseIf(findFault(block, detector, readout_));
    blocksOfSlice[block.slice].push_back(&block);
    clusters_ += block.count;
  }
  sharer_.share(detector.sliceCount(), [&](int slice) {
    for (const PadBlock* block : blocksOfSlice[slice]) {
      // One block at a time, while it is in the cache.
      refuseIf(findFault(*block, detector, readout_));
      addBlock(*block);
    }
  });
  hasBurst_ = std::ranges::any_of(clustersByPeriod_, [this](std::uint32_t count) { return count > mostInPeriod_; });
  planWindow(0, {});
}

void FrameWindows::addBlock(const PadBlock& block) {
  Slice& slice = slices_[block.slice];
  const auto add = [&](const PadRun& run) {
    slice.waiting.push_back(run);
    countClusters(run);
  };
  bool areInOrder = true;
  forEachRun(block, [&](const PadRun& run) { areInOrder = areInOrder && isInOrder(run); });
  if (areInOrder) return forEachRun(block, add);

  SlicePads& copy = slice.sortedCopies.emplace_back();
  std::uint32_t index = 0;
  forEachRun(block, [&](const PadRun& run) {
    for (std::uint32_t i = 0; i < run.count; ++i) copy.add(run.row, at(run.clusters, i), block.idOf(index++));
  });
  forEachRun(copy.block(block.slice, block.hasFlags), add);
}

void FrameWindows::countClusters(const PadRun& run) {
  for (std::uint32_t first = 0, end = 0; first < run.count; first = end) {
    const std::uint32_t period = timeAt(run, first) / periodSteps_;
    const std::uint32_t endStep = (period + 1) * periodSteps_;
    constexpr std::uint32_t kStride = 16;
    while (end + kStride < run.count && timeAt(run, end + kStride) < endStep) end += kStride;
    end += clustersBefore(run.part(end, std::min(end + kStride, run.count)), endStep);
    clustersIn(static_cast<int>(period), run.slice) += end - first;
  }
}

std::uint32_t FrameWindows::takenIn(int period, std::uint32_t slice) {
  return clustersIn(period, slice) > mostInPeriod_ ? 0 : clustersIn(period, slice);
}

bool FrameWindows::isEmpty(int period) {
  for (std::uint32_t slice = 0; slice < carried_.size(); ++slice) {
    if (takenIn(period, slice) > 0) return false;
  }
  return true;
}

void FrameWindows::advance(std::span<const kernels::CarriedCluster> carried, std::span<const Collision> published) {
  planWindow(endPeriod_, carried);
  recall(published);
}

void FrameWindows::recall(std::span<const Collision> published) {
  const kernels::DriftWindow& drift = window_.drift;
  earlierOrigins_.clear();
  for (int back = 0; back < std::min<std::ptrdiff_t>(std::ssize(published), kernels::kMaxEarlierOrigins); ++back) {
    const Collision& collision = published[published.size() - 1 - back];
    const float delay = (collision.time - drift.originBin) / drift.binsPerCm;
    // All its clusters arrived before this window's.
    if (delay < detector_.driftLength / kPeriodsPerDrift) break;
    // About a third of a collision's tracks make each side's peak.
    const float tracks = static_cast<float>(collision.trackCount + 1) / 3;
    earlierOrigins_.push_back({collision,
                               delay,
                               kernels::square(collision.sigmaTime / drift.binsPerCm),
                               {collision.z - drift.shiftOf(0, delay), collision.z - drift.shiftOf(1, delay)},
                               {collision.covariance[5], collision.covariance[5]},
                               {tracks, tracks},
                               1,
                               kernels::earlierCollision(back)});
  }
  window_.earlierOrigins = earlierOrigins_;
}

void FrameWindows::planWindow(int firstPeriod, std::span<const kernels::CarriedCluster> carried) {
  while (carried.empty() && firstPeriod < periods_ - 1 && isEmpty(firstPeriod)) ++firstPeriod;
  endPeriod_ = chooseEnd(firstPeriod, carried);
  const std::int32_t formerOriginStep = window_.originStep;
  describeWindow(carried.empty() ? 1.0 * firstPeriod * periodSteps_ : seamStep_);
  const float later = static_cast<float>(window_.originStep - formerOriginStep) * readout_.driftVelocity / kPadSteps;
  sharer_.share(detector_.sliceCount(), [&](int slice) {
    takeRuns(firstPeriod, slices_[slice]);
    takeCarried(ofSlice(carried, slice), later, carried_[slice]);
  });
  runs_.clear();
  for (const Slice& slice : slices_) runs_.insert(runs_.end(), slice.runs.begin(), slice.runs.end());
  window_.runs = runs_;
  carriedBlocks_ = toBlocks(carried_);
  input_.blocks = carriedBlocks_;
}

/// Of the clusters in the last drift time before `end`, about those that would be carried on. The later a cluster is,
/// the likelier is its collision to be unfinished.
double FrameWindows::carriedAt(int end) {
  double carried = 0;
  for (int back = 0; back < std::min(kPeriodsPerDrift, end); ++back) {
    for (std::uint32_t slice = 0; slice < carried_.size(); ++slice) {
      carried += takenIn(end - 1 - back, slice) * (1 - 0.5 * back / kPeriodsPerDrift);
    }
  }
  return carried;
}

int FrameWindows::chooseEnd(int firstPeriod, std::span<const kernels::CarriedCluster> carried) {
  std::vector<std::size_t> inSlice(slices_.size());
  for (int slice = 0; slice < detector_.sliceCount(); ++slice) inSlice[slice] = ofSlice(carried, slice).size();
  const int startPeriod = firstPeriod - (carried.empty() ? 0 : kCarriedPeriods);
  const int lastEnd = std::min(periods_, startPeriod + static_cast<int>(cuts_.maxWindow * kPeriodsPerDrift));

  // Carried clusters are tracked twice, so a window ends in a lull between collisions.
  int end = firstPeriod;
  double leastShare = std::numeric_limits<double>::max();
  std::size_t fresh = 0;
  for (int tried = firstPeriod + 1; tried <= lastEnd; ++tried) {
    for (std::uint32_t slice = 0; slice < inSlice.size(); ++slice) {
      inSlice[slice] += takenIn(tried - 1, slice);
      fresh += takenIn(tried - 1, slice);
    }
    const bool isShortest = tried - startPeriod <= kFewestPeriods;
    const bool isFull = carried.size() + fresh > static_cast<std::size_t>(cuts_.windowClusters) ||
                        std::ranges::max(inSlice) > kMaxClustersPerSlice;
    if (isFull && !isShortest) break;
    const double share = tried == periods_ ? 0 : carriedAt(tried) / static_cast<double>(fresh + 1);
    if (!isShortest && share > leastShare) continue;
    end = tried;
    leastShare = share;
  }
  // What is left may be nothing, and then needs no window.
  int next = end;
  while (next < periods_ && isEmpty(next)) ++next;
  window_.drift.hasNext = next < periods_ ? 1 : 0;
  return end;
}

void FrameWindows::takeRuns(int firstPeriod, Slice& slice) {
  slice.runs.clear();
  for (PadRun& run : slice.waiting) {
    const auto isBurst = [&](int period) { return hasBurst_ && clustersIn(period, run.slice) > mostInPeriod_; };
    // Bursts before the first period have been passed over.
    if (hasBurst_) run = run.part(clustersBefore(run, firstPeriod * periodSteps_), run.count);
    for (int first = firstPeriod, end = 0; first < endPeriod_ && run.count > 0; first = end) {
      for (end = first + 1; end < endPeriod_ && isBurst(end) == isBurst(first);) ++end;
      const std::uint32_t count = end == periods_ ? run.count : clustersBefore(run, end * periodSteps_);
      if (count > 0 && !isBurst(first)) slice.runs.push_back(run.part(0, count));
      run = run.part(count, run.count);
    }
  }
  std::erase_if(slice.waiting, [](const PadRun& run) { return run.count == 0; });
}

void FrameWindows::describeWindow(double startStep) {
  // Half a drift time more, so that a track's z at the beam line has its side's sign too.
  window_.originStep = static_cast<std::int32_t>(std::floor(startStep - 1.5 * driftSteps_));
  const auto delayAt = [this](double step) {
    constexpr double kFarthest = 1e9;
    return static_cast<float>(
        std::clamp((step - window_.originStep) * readout_.driftVelocity / kPadSteps, -kFarthest, kFarthest));
  };
  kernels::DriftWindow& drift = window_.drift;
  const double frameSteps = 1.0 * readout_.frameBins * kPadSteps;
  const double endStep = std::min(1.0 * endPeriod_ * periodSteps_, frameSteps);
  std::ranges::copy(detector_.conditions.driftScale, drift.driftScale);
  drift.binnedLength = (delayAt(endStep) - delayAt(startStep)) * std::ranges::max(drift.driftScale);
  drift.belowZero[0] = (delayAt(endStep) - drift.fullDrift[0]) * drift.driftScale[0];
  drift.belowZero[1] = (drift.fullDrift[1] - delayAt(startStep)) * drift.driftScale[1];
  drift.farthestZ = (delayAt(endStep) + detector_.driftLength) * std::max(std::ranges::max(drift.driftScale), 1.0F);
  drift.originBin = static_cast<float>(window_.originStep) / kPadSteps;
  drift.binsPerCm = 1 / readout_.driftVelocity;
  drift.frameStart = delayAt(0);
  drift.frameEnd = delayAt(frameSteps);

  drift.firstOwn = delayAt(seamStep_) - kSeamDoubt;
  seamStep_ = drift.hasNext != 0 ? endStep - (1 + cuts_.seamMargin) * driftSteps_ : std::numeric_limits<float>::max();
  drift.endOwn = delayAt(seamStep_);
}

void FrameWindows::takeCarried(std::span<const kernels::CarriedCluster> carried, float later,
                               SliceClusters& slice) const {
  slice.clear();
  const Conditions& conditions = detector_.conditions;
  for (const kernels::CarriedCluster& cluster : carried) {
    const int side = cluster.tag.slice() < detector_.slicesPerSide ? 0 : 1;
    const float sign = side == 0 ? 1 : -1;
    // The next window applies the drift conditions again.
    const float fromPads =
        (cluster.z - conditions.zOffset[side] - sign * detector_.driftLength) / conditions.driftScale[side];
    slice.add({cluster.id, static_cast<std::uint32_t>(cluster.tag.row()), cluster.x, cluster.y,
               fromPads + sign * (detector_.driftLength + later), cluster.charge});
    slice.flags.push_back(static_cast<std::uint8_t>(kernels::HitTag<int>::Readout::in(cluster.tag.word) |
                                                    (cluster.tag.isTakenBefore() ? kReadoutTakenBefore : 0)));
  }
}

}  // namespace tpctrack
