#include "tests/tracker/backends/device_shape.hpp"

#include "tracker/api/job_builder.hpp"
#include "tracker/backends/cpu/cpu_backend.hpp"

namespace tpctrack::testing {
namespace {

struct DeviceShape {
  using Real = float;
  using NarrowReal = float;
  static constexpr int kBlockThreads = kernels::kMaxBlockThreads;
  static constexpr int kChunkHits = 2 * kMaxClustersPerEvent;
  /// A prime above any count makes this a permutation.
  static int pick(int i, int count) { return static_cast<int>((i + 1LL) * 1'000'000'007 % count); }
};

Output run(const EventInput& event, const Config& config, const FrameWindow* window) {
  JobBuilder jobs(config.detector, config.settings);
  const auto backend = std::make_unique<kernels::CpuBackend<DeviceShape>>(TpctrackSetup{&jobs.geometry(), 1, -1});
  TpctrackResult result{};
  const TpctrackJob job = jobs.build(event, 0, window);
  backend->run({&job, 1}, &result);
  return Output(outputOf(result));
}

}  // namespace

Output trackInDeviceShape(const SimulatedEvent& event, const Config& config) {
  return run({.bz = event.bz, .blocks = event.blocks()}, config, nullptr);
}

Output trackInDeviceShape(const EventInput& frame, const Config& config) {
  TaskSharer sharer;
  const FrameWindows windows(frame, config.detector, config.settings.frame, sharer);
  return run(windows.input(), config, &windows.window());
}

}  // namespace tpctrack::testing
