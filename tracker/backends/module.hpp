// The C interface between the library and a back end's module, which it enters by tpctrack_backend_v1.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tracker/records/event.hpp"
#include "tracker/records/pad_run.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/sequence/trace.hpp"

extern "C" {

/// In the order of kInjectableFaults.
enum class TpctrackFault : int { kNone, kError, kOutOfMemory, kHang, kWrongResult };

/// As DeviceOptions.
struct TpctrackDeviceSetup {
  int index;
  std::size_t memoryBytes;
  int sharers;
  double timeLimitSeconds;
  int debug;
  TpctrackFault injectedFault;
  int injectAtLaunch;
};

struct TpctrackSetup {
  const tpctrack::kernels::Geometry* geometry;
  int threads;
  int firstProcessor;
  TpctrackDeviceSetup device{};
};

struct TpctrackJob {
  /// A back end's jobs all have the same settings.
  const tpctrack::kernels::EventConstants* constants;
  /// By slice, and none empty.
  const tpctrack::ClusterColumns* blocks;
  std::size_t blockCount;
  /// By slice. A slice's clusters are loaded from its blocks, and then from these.
  const tpctrack::PadRun* runs;
  std::size_t runCount;
  tpctrack::PadScale padScale;
  /// For a task that is distorted. Equal serials mean equal points.
  const tpctrack::Distortion* distortionPoints;
  std::size_t distortionPointCount;
  std::uint64_t distortionSerial;
  /// As many as the constants say.
  const tpctrack::kernels::Origin* earlierOrigins;
  tpctrack::kernels::Task task;
  tpctrack::kernels::Observer observer;
  /// For a task that does not find its segments, as AdoptSegments takes them.
  const tpctrack::kernels::SegmentData* givenSegments;
  std::size_t givenSegmentCount;
  const int* givenEntries;
  std::size_t givenEntryCount;
};

/// Points into the module's memory until its next run.
struct TpctrackResult {
  const tpctrack::kernels::Summary* summary;
  const tpctrack::Segment* segments;
  const std::uint32_t* segmentClusterIds;
  const tpctrack::Track* tracks;
  const std::uint32_t* trackClusterIds;
  const std::uint8_t* trackClusterFlags;
  const tpctrack::Residual* residuals;
  const tpctrack::Collision* collisions;
  const tpctrack::kernels::CarriedCluster* carried;
  double stageSeconds[tpctrack::kernels::kStages];
  /// Wall time in which a CPU back end's threads could all work.
  double sharedSeconds;
};

struct TpctrackText {
  char text[2048];
};

/// Calls give 0, or else put their error into the text. No exception crosses them.
struct TpctrackBackend {
  /// A module of another build, whose records differ, is refused by this.
  std::size_t layout;
  /// If it can run, the text has a line for each of its devices.
  int (*probe)(TpctrackText* text);
  /// If it has started, the text names its device; it is empty for a CPU back end.
  int (*create)(const TpctrackSetup* setup, void** backend, TpctrackText* text);
  /// Runs the leading jobs, and leaves in `count` how many: none if the first does not fit the memory budget.
  int (*run)(void* backend, const TpctrackJob* jobs, TpctrackResult* results, std::size_t* count, TpctrackText* text);
  void (*destroy)(void* backend);
};

__attribute__((visibility("default"))) const TpctrackBackend* tpctrack_backend_v1();
}

namespace tpctrack {

inline int clustersOf(const TpctrackJob& job) { return job.constants->layout.hits(); }

/// The records and lists of a result.
inline EventOutput outputOf(const TpctrackResult& result) {
  const auto view = [](const auto* first, int count) { return std::span(first, static_cast<std::size_t>(count)); };
  const kernels::Summary& summary = *result.summary;
  EventOutput output;
  output.segments = view(result.segments, summary.segments.records);
  output.segmentClusterIds = view(result.segmentClusterIds, summary.segments.clusters);
  output.tracks = view(result.tracks, summary.tracks.records);
  output.trackClusterIds = view(result.trackClusterIds, summary.tracks.clusters);
  output.trackClusterFlags = view(result.trackClusterFlags, summary.tracks.clusters);
  output.residuals = view(result.residuals, summary.residuals);
  output.collisions = view(result.collisions, summary.collisions);
  output.failedFits = summary.failedFits;
  return output;
}

}  // namespace tpctrack

namespace tpctrack::kernels {

/// A CPU tracks this many small events together at most. More would not fill its lanes better, and more clusters would
/// not stay in a core's cache.
inline constexpr int kMaxCpuBatchEvents = 8;
inline constexpr int kMaxCpuBatchClusters = 24'000;

inline constexpr std::size_t kModuleLayout =
    sizeof(Geometry) ^ sizeof(EventConstants) << 20U ^ sizeof(Summary) << 32U ^ sizeof(Track) << 46U ^
    (sizeof(TpctrackResult) + sizeof(TpctrackJob) + sizeof(TpctrackSetup)) << 55U;

}  // namespace tpctrack::kernels
