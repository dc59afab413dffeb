#include "gpu/device/batch.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <new>
#include <stdexcept>
#include <utility>

#include "gpu/device/launch_ends.hpp"
#include "tracker/backends/load_clusters.hpp"

namespace tpctrack::kernels {
namespace {

/// Smaller events share a plan.
constexpr unsigned kSmallestSizeClass = 4096;
/// Every event gets the same share of a launch's blocks, so one far above the mean size would hold the others up.
constexpr std::size_t kMostTimesTheMean = 8;
static_assert(sizeof(Geometry) % alignof(ArenaStart) == 0);

constexpr std::size_t aligned(std::size_t bytes) { return alignedTo(kArenaAlignment, bytes); }

std::size_t columnBytes(const TpctrackJob& job) { return aligned((clustersOf(job) + 1) * sizeof(float)); }

std::size_t inputBytes(const TpctrackJob& job) {
  // The flags have a byte each.
  constexpr std::size_t kColumns = sizeof(Clusters<In>) / sizeof(In<float>) - 1;
  return aligned(sizeof(EventHead)) + kColumns * columnBytes(job) + aligned(clustersOf(job)) +
         aligned(job.givenSegmentCount * sizeof(SegmentData)) + aligned(job.givenEntryCount * sizeof(int)) +
         aligned(job.constants->earlierOrigins * sizeof(Origin));
}

/// Up by a sixteenth at most, so that few plans serve all events.
int roundedUp(int hits) {
  const unsigned step = std::max(std::bit_floor(static_cast<unsigned>(hits)) / 16, 256U);
  return static_cast<int>(alignedTo(step, hits));
}

std::size_t mostPackedBytes(const Settings& settings, Task task, const Capacity& most) {
  Summary largest{};
  largest.segments = {most.segmentsAndStubs, most.entries};
  largest.tracks = {most.tracks, most.entries};
  largest.collisions = most.tracks;
  largest.residuals = settings.output.residuals != 0 ? most.entries : 0;
  largest.carried = task.findsTimes ? most.hits : 0;
  return sizeof(Unit) * PackedOffsets(largest).end;
}

}  // namespace

std::size_t Batch::offsetsEnd() const {
  return aligned(sizeof(ArenaStart) + events_ * program().graph.arrays().size() * sizeof(long));
}

std::size_t Batch::mapOffset() const {
  // The offsets of 1,024 events with 512 arrays each. A batch with more would only have its map sent again.
  constexpr std::size_t kUsualOffsetsEnd = aligned(sizeof(ArenaStart) + sizeof(long) * 1024 * 512);
  return mapBytes_ == 0 ? offsetsEnd() : std::max(offsetsEnd(), kUsualOffsetsEnd);
}
std::size_t Batch::areasOffset() const { return aligned(reportsOffset() + reportsBytes()); }

const ArenaPlan& Batch::areaPlanFor(const TpctrackJob& job) {
  const int hits = roundedUp(clustersOf(job));
  const int scale = job.constants->layout.capacityScale;
  const auto [found, isNew] = areaPlans_.try_emplace({shape_.task, hits, scale});
  if (isNew) {
    found->second =
        planArena(program().graph, capacityFor(job.constants->settings, rows_, {hits, hits, scale}), options_);
  }
  return found->second;
}

std::size_t Batch::take(std::span<const TpctrackJob> jobs, std::size_t arenaLimit) {
  events_ = 0;
  sizes_ = {};
  mapBytes_ = jobs.front().distortionPointCount * sizeof(Distortion);
  shape_ = {.task = jobs.front().task.index()};
  const Settings& settings = jobs.front().constants->settings;
  if (!programs_.at(shape_.task)) programs_.at(shape_.task).emplace(settings, jobs.front().task, slices_);
  std::size_t largest = 0;
  std::size_t total = 0;
  for (const TpctrackJob& job : jobs) {
    if (job.task.index() != shape_.task || job.distortionSerial != jobs.front().distortionSerial) break;
    const std::size_t size = std::max<unsigned>(clustersOf(job), kSmallestSizeClass);
    largest = std::max(largest, size);
    total += size;
    if (largest * (events_ + 1) > kMostTimesTheMean * total) break;
    const int scale = job.constants->layout.capacityScale;
    const Sizes before = sizes_;
    ++events_;
    sizes_.inputs += inputBytes(job);
    sizes_.areas += areaPlanFor(job).event.bytes;
    sizes_.packed +=
        mostPackedBytes(settings, job.task, capacityFor(settings, rows_, {clustersOf(job), clustersOf(job), scale}));
    if (arenaBytes() > arenaLimit) {
      --events_;
      sizes_ = before;
      break;
    }
    shape_.events = static_cast<int>(std::bit_ceil(events_));
    shape_.hits = static_cast<int>(std::bit_ceil(largest));
    shape_.capacityScale = std::max(shape_.capacityScale, scale);
  }
  return events_;
}

void Batch::arrange(std::span<const TpctrackJob> jobs, std::byte* staging) {
  const FlowGraph& graph = program().graph;
  const DeviceInputs& device = program().inputs;
  const std::size_t arrays = graph.arrays().size();
  auto* start = reinterpret_cast<ArenaStart*>(staging);
  start->head = {static_cast<int>(events_), static_cast<int>(arrays), {0, unitsOf(sizes_.packed)}};

  std::size_t inputs = inputsOffset();
  std::size_t area = areasOffset();
  for (std::size_t event = 0; event < events_; ++event) {
    const ArenaPlan& plan = areaPlanFor(jobs[event]);
    long* offsets = &start->firstOffset + event * arrays;
    const auto point = [offsets](const auto& array, std::size_t at) { offsets[array.id()] = static_cast<long>(at); };
    for (std::size_t id = 0; id < arrays; ++id) offsets[id] = static_cast<long>(area + plan.arrays[id].offset);
    const std::size_t report = reportsOffset() + event * sizeof(Report);
    point(graph.inputs().geometry, 0);
    point(graph.inputs().distortionPoints, mapOffset());
    point(graph.inputs().summary, report + offsetof(Report, summary));
    point(device.firstUnit, report + offsetof(Report, firstUnit));
    point(device.head, offsetof(ArenaStart, head));
    point(device.area, area);
    point(device.packed, packedOffset());
    arrangeInputs(jobs[event], staging, inputs, offsets);
    inputs += inputBytes(jobs[event]);
    area += plan.event.bytes;
  }
}

void Batch::arrangeInputs(const TpctrackJob& job, std::byte* staging, std::size_t start, long* offsets) {
  const Inputs& inputs = program().graph.inputs();
  const DeviceInputs& device = program().inputs;
  const auto offsetOf = [staging](const void* at) { return static_cast<const std::byte*>(at) - staging; };
  const ArenaPlan::Area& area = areaPlanFor(job).event;
  const auto* head = new (staging + start) EventHead{
      *job.constants, chunkOf(job.constants->layout, 0, slices_), {unitsOf(area.zeroedBytes), unitsOf(area.bytes)}};
  offsets[inputs.constants.id()] = offsetOf(&head->constants);
  offsets[inputs.chunk.id()] = offsetOf(&head->chunk);
  offsets[device.areaSize.id()] = offsetOf(&head->area);

  std::byte* next = staging + start + aligned(sizeof(EventHead));
  const auto take = [&]<class T>(const Array<T>& array, std::size_t bytes) {
    offsets[array.id()] = offsetOf(next);
    return Out<T>(reinterpret_cast<T*>(std::exchange(next, next + aligned(bytes))));
  };
  const Clusters<Array>& columns = device.clusters;
  const std::size_t bytes = columnBytes(job);
  loadClusters(job, 0, slices_,
               {take(columns.id, bytes), take(columns.row, bytes), take(columns.x, bytes), take(columns.y, bytes),
                take(columns.z, bytes), take(columns.charge, bytes), take(columns.flags, clustersOf(job))});
  std::copy_n(job.givenSegments, job.givenSegmentCount,
              take(inputs.givenSegments, job.givenSegmentCount * sizeof(SegmentData)).data());
  const int origins = job.constants->earlierOrigins;
  std::copy_n(job.earlierOrigins, origins, take(inputs.earlierOrigins, origins * sizeof(Origin)).data());
  std::copy_n(job.givenEntries, job.givenEntryCount,
              take(inputs.givenEntries, job.givenEntryCount * sizeof(int)).data());
}

std::span<const Report> Batch::reportsIn(const std::byte* staging) const {
  return {reinterpret_cast<const Report*>(staging + reportsOffset()), events_};
}

std::size_t Batch::packedBytes(const std::byte* staging) const {
  std::size_t end = 0;
  for (const Report& report : reportsIn(staging)) {
    const Summary& summary = report.summary;
    // As unsigned, a negative number is too large as well.
    const std::size_t most = std::max<unsigned>(
        {static_cast<unsigned>(report.firstUnit), static_cast<unsigned>(summary.segments.records),
         static_cast<unsigned>(summary.tracks.records), static_cast<unsigned>(summary.segments.clusters),
         static_cast<unsigned>(summary.tracks.clusters), static_cast<unsigned>(summary.collisions),
         static_cast<unsigned>(summary.residuals), static_cast<unsigned>(summary.carried)});
    if (most > sizes_.packed / sizeof(unsigned)) throw std::runtime_error("the device's counts make no sense");
    end = std::max(end, sizeof(Unit) * report.firstUnit + sizeof(Unit) * PackedOffsets(summary).end);
  }
  if (end > sizes_.packed) throw std::runtime_error("the outputs are larger than they can be");
  return end;
}

void Batch::unpack(const std::byte* staging, const std::byte* packed, TpctrackResult* results) const {
  for (const Report& report : reportsIn(staging)) {
    const Unit* first = reinterpret_cast<const Unit*>(packed) + report.firstUnit;
    const PackedOffsets at(report.summary);
    TpctrackResult& result = *results++ = {};
    result.summary = &report.summary;
    result.segments = reinterpret_cast<const Segment*>(first);
    result.segmentClusterIds = reinterpret_cast<const std::uint32_t*>(first + at.segmentIds);
    result.tracks = reinterpret_cast<const Track*>(first + at.tracks);
    result.trackClusterIds = reinterpret_cast<const std::uint32_t*>(first + at.trackIds);
    result.trackClusterFlags = reinterpret_cast<const std::uint8_t*>(first + at.trackFlags);
    result.residuals = reinterpret_cast<const Residual*>(first + at.residuals);
    result.collisions = reinterpret_cast<const Collision*>(first + at.collisions);
    result.carried = reinterpret_cast<const CarriedCluster*>(first + at.carried);
  }
}

}  // namespace tpctrack::kernels
