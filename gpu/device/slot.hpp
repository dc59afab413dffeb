// One launch in flight: a queue, its memory and its plans. Slots share nothing, so one's copies overlap another's
// kernels. Once it has seen its largest batch and each size class, a slot allocates nothing.
//
//   caller's thread:  copy into pinned memory . . . . . . . . wait, within the time limit . . . . . . . results
//   slot's thread:                            send, run the plan, fetch the counts, wait, fetch the outputs, wait
#pragma once

#include <array>
#include <map>
#include <span>

#include "gpu/device/batch.hpp"
#include "gpu/device/queue.hpp"
#include "gpu/device/watched_thread.hpp"

namespace tpctrack::kernels {

class Slot {
 public:
  /// Deletes a slot, unless its device hangs: then all that the device may still use is left as it is.
  struct Closer {
    void operator()(Slot* slot) const;
  };

  Slot(const Driver& driver, const DeviceInfo& device, const TpctrackSetup& setup);

  void open(int device);
  /// As TpctrackBackend::run. Once it has thrown, it always does.
  std::size_t run(std::span<const TpctrackJob> jobs, TpctrackResult* results);

 private:
  struct Pinned {
    std::byte* start = nullptr;
    std::size_t bytes = 0;
  };

  /// No array asks for a stricter alignment.
  struct alignas(64) CacheLine {};

  ~Slot() = default;

  /// Runs a task that calls the queue. It may outlive the call, so it must hold no reference but to the slot, and
  /// `what` must be static.
  void watch(const char* what, double seconds, std::function<void()> task);
  void track(std::span<const TpctrackJob> jobs, TpctrackResult* results);
  void reserve();
  void stageMap(const TpctrackJob& job);
  void choosePlan(const Settings& settings);
  [[nodiscard]] double timeLimit(const Plan& plan);
  void runStepByStep(const TpctrackJob& job, double seconds);
  void showArena(const TraceStep& trace, const TpctrackJob& job, double seconds);
  void shareTimes(std::span<const TpctrackJob> jobs, TpctrackResult* results) const;

  // On the slot's thread.
  void growPinned(PinnedUse use, Pinned& pinned, std::size_t bytes);
  void send();
  void injectFault();
  void fetch();

  const Driver& driver_;
  const TpctrackDeviceSetup options_;
  const Geometry geometry_;
  const std::size_t arenaLimit_;
  const DeviceInfo device_;
  std::unique_ptr<Queue> queue_;
  Batch batch_;
  std::map<PlanShape, Plan> plans_;
  const Plan* plan_ = nullptr;
  /// By kernel.
  std::vector<bool> hasRun_;
  std::size_t arenaBytes_ = 0;
  bool geometryIsSent_ = false;
  /// The serial and the offset of the distortion map that the device has, or will have from this launch on.
  std::pair<std::uint64_t, std::size_t> heldMap_{};
  bool sendsMap_ = false;
  Pinned staging_;
  Pinned outputs_;
  /// For an observer.
  std::vector<CacheLine> arenaCopy_;
  std::array<double, kStages> stageSeconds_{};
  long launches_ = 0;
  bool failed_ = false;
  /// What the slot's thread runs.
  const char* taskName_ = nullptr;
  std::function<void()> task_;
  WatchedThread thread_;
};

}  // namespace tpctrack::kernels
