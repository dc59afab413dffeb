#include "tracker/api/given_segments.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "tracker/records/column.hpp"

namespace tpctrack {
namespace {

[[noreturn]] void refuse(const EventInput& event, std::size_t index, const std::string& fault) {
  throw std::invalid_argument("slice " + std::to_string(event.segments[index].slice) + ", segment " +
                              std::to_string(index) + ": " + fault);
}

}  // namespace

void GivenSegments::describe(const EventInput& event, int sliceCount, kernels::EventConstants& constants,
                             TpctrackJob& job) {
  bySlice_.clear();
  for (std::size_t index = 0; index < event.segments.size(); ++index) {
    const Segment& segment = event.segments[index];
    if (segment.slice >= static_cast<unsigned>(sliceCount)) refuse(event, index, "the detector has no such slice");
    if (segment.parent != kernels::kNone || segment.slice < event.firstSlice || segment.slice > event.lastSlice)
      continue;
    bySlice_.emplace_back(segment.slice, index);
  }
  std::ranges::sort(bySlice_);

  std::ranges::fill(constants.givenSegments, 0);
  segments_.resize(constants.layout.firstSegmentOf(kernels::kSliceCapacity));
  entries_.resize(constants.layout.firstGivenEntryOf(kernels::kSliceCapacity));
  for (const auto& [slice, index] : bySlice_) {
    if (constants.givenSegments[slice] == 0) {
      listClusters(job, slice);
      nextEntry_ = constants.layout.firstGivenEntryOf(static_cast<int>(slice));
    }
    add(event, index, constants);
  }
  job.givenSegments = segments_.data();
  job.givenSegmentCount = segments_.size();
  job.givenEntries = entries_.data();
  job.givenEntryCount = entries_.size();
}

void GivenSegments::listClusters(const TpctrackJob& job, std::uint32_t slice) {
  clusters_.assign(std::bit_ceil(2U * job.constants->layout.hitsOf(static_cast<int>(slice)) + 2), {});
  int index = 0;
  for (const ClusterColumns& block : std::span(job.blocks, job.blockCount)) {
    for (std::uint32_t i = 0; block.slice == slice && i < block.count; ++i) {
      Cluster& slot = slotOf(at(block.id, i));
      slot = {at(block.id, i), at(block.row, i), index++, slot.index != kernels::kNone};
    }
  }
  for (const PadRun& run : std::span(job.runs, job.runCount)) {
    for (std::uint32_t i = 0; run.slice == slice && i < run.count; ++i) {
      const std::uint32_t id = run.id == nullptr ? run.firstId + i : at(run.id, i);
      Cluster& slot = slotOf(id);
      slot = {id, run.row, index++, slot.index != kernels::kNone};
    }
  }
}

GivenSegments::Cluster& GivenSegments::slotOf(std::uint32_t id) {
  std::size_t slot = id * hashFactor_ >> (std::countl_zero(clusters_.size()) + 1);
  while (clusters_[slot].index != kernels::kNone && clusters_[slot].id != id)
    slot = (slot + 1) & (clusters_.size() - 1);
  return clusters_[slot];
}

void GivenSegments::add(const EventInput& event, std::size_t index, kernels::EventConstants& constants) {
  const Segment& segment = event.segments[index];
  const auto slice = static_cast<int>(segment.slice);
  const TrackParameters& start = segment.parameters;
  if (std::uint64_t{segment.firstCluster} + segment.clusterCount > event.segmentClusterIds.size()) {
    refuse(event, index, "its clusters lie past the end of their list");
  }
  if (segment.clusterCount < static_cast<unsigned>(constants.settings.select.minClusters)) {
    refuse(event, index, "it has fewer clusters than tracking.select.min_clusters");
  }
  if (!std::isfinite(start.tanLambda) || !std::isfinite(start.qOverPt)) refuse(event, index, "it is not finite");
  const int stored = constants.layout.firstSegmentOf(slice) + constants.givenSegments[slice];
  if (stored == constants.layout.firstSegmentOf(slice + 1) ||
      segment.clusterCount > static_cast<unsigned>(constants.layout.firstGivenEntryOf(slice + 1) - nextEntry_)) {
    refuse(event, index, "the slice has too few clusters for its segments");
  }

  kernels::SegmentData& data = segments_[stored] = {};
  data.end[kernels::kInnerEnd].tanLambda = -start.tanLambda;
  data.end[kernels::kInnerEnd].qOverPt = -start.qOverPt;
  data.id = kernels::SegmentId::of(0, constants.givenSegments[slice]++);
  data.slice = slice;
  data.firstEntry = nextEntry_;
  data.hitCount = static_cast<int>(segment.clusterCount);
  data.parent = kernels::kNone;
  data.needsRefit = 1;

  std::int64_t lastRow = -1;
  for (const std::uint32_t id : event.segmentClusterIds.subspan(segment.firstCluster, segment.clusterCount)) {
    const Cluster& cluster = slotOf(id);
    const char* fault = cluster.index == kernels::kNone ? "is not among the slice's clusters"
                        : cluster.repeated              ? "is the id of several of the slice's clusters"
                        : cluster.row <= lastRow        ? "is not in a higher row than the one before it"
                                                        : nullptr;
    if (fault != nullptr) refuse(event, index, "cluster " + std::to_string(id) + " " + fault);
    lastRow = cluster.row;
    entries_[nextEntry_++] = cluster.index;
  }
}

}  // namespace tpctrack
