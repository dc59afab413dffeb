// The CUDA back end. An event is one batch, queued whole on the back end's stream; the host waits once for the counts
// and once for the outputs.
#include <array>

#include "gpu/backends/cuda/executor.cuh"
#include "gpu/backends/export_backend.hpp"
#include "gpu/backends/load_clusters.hpp"
#include "gpu/pipeline/sequence.hpp"

namespace tpctrack::kernels {
namespace {

class CudaBackend {
 public:
  static void probe() {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "asking for the driver");
    if (driver == 0) throw std::runtime_error("there is no NVIDIA driver");
    int devices = 0;
    check(cudaGetDeviceCount(&devices), "looking for a device");
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, runEach<BeginEvent>), "loading the kernels for this device");
  }

  explicit CudaBackend(const TpctrackSetup& setup)
      : stream_(makeStream()), arena_(*setup.geometry), executor_(arena_, stream_.get()) {}

  void run(const TpctrackJob& job, TpctrackResult& result) {
    executor_.begin(job);
    executor_.stage(Stage::kLoad);
    arena_.begin(*job.constants, stream_.get());
    executor_.reserve();
    sendClusters(job);
    executor_.each(BeginEvent{});
    trackSlices(executor_, *job.constants);
    finishEvent(executor_, job.merge != 0);
    executor_.stage(Stage::kFinalise);
    fetchOutputs(result);
    executor_.addStageTimes(result.stageSeconds);
  }

 private:
  void sendClusters(const TpctrackJob& job) {
    const Workspace& w = arena_.plan();
    const std::size_t hits = w.batchHits();
    input_.reserve(6 * hits * sizeof(float) + 1);
    auto* reals = input_.as<float>() + 2 * hits;
    const InputColumns columns{input_.as<unsigned>(), input_.as<int>() + hits, reals,
                               reals + hits,          reals + 2 * hits,        reals + 3 * hits};
    loadClusters(job, w.firstSlice, w.endSlice, columns);
    arena_.send(w.inputId, columns.id, hits, stream_.get());
    arena_.send(w.inputRow, columns.row, hits, stream_.get());
    arena_.send(w.inputX, columns.x, hits, stream_.get());
    arena_.send(w.inputY, columns.y, hits, stream_.get());
    arena_.send(w.inputZ, columns.z, hits, stream_.get());
    arena_.send(w.inputCharge, columns.charge, hits, stream_.get());
    arena_.send(w.sliceSegments, job.givenSegments, job.givenSegmentCount, stream_.get());
    arena_.send(w.segmentEntries, job.givenEntries, job.givenEntryCount, stream_.get());
  }

  void fetchOutputs(TpctrackResult& result) {
    const Workspace& w = arena_.plan();
    cudaStream_t stream = stream_.get();
    result.counts = arena_.fetch(w.counts, 1, outputs_[0], stream);
    check(cudaStreamSynchronize(stream), "tracking an event");
    const Counts& counts = *result.counts;
    result.segments = arena_.fetch(w.outSegments, counts.publishedSegments, outputs_[1], stream);
    result.segmentClusterIds = arena_.fetch(w.outSegmentIds, counts.publishedSegmentClusters, outputs_[2], stream);
    result.tracks = arena_.fetch(w.outTracks, counts.publishedTracks, outputs_[3], stream);
    result.trackClusterIds = arena_.fetch(w.outTrackIds, counts.publishedTrackClusters, outputs_[4], stream);
    result.trackClusterFlags = arena_.fetch(w.outTrackFlags, counts.publishedTrackClusters, outputs_[5], stream);
    executor_.stage(Stage::kCount);
    check(cudaStreamSynchronize(stream), "fetching an event's tracks");
  }

  Stream stream_;
  DeviceArena arena_;
  CudaExecutor executor_;
  PinnedMemory input_;
  std::array<PinnedMemory, 6> outputs_;
};

}  // namespace
}  // namespace tpctrack::kernels

const TpctrackBackend* tpctrack_backend_v1() {
  return tpctrack::kernels::exportBackend<tpctrack::kernels::CudaBackend>();
}
