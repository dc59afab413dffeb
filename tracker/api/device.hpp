// How a GPU is used, and how it fares. CPU back ends heed only the limits of a batch.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

namespace tpctrack {

inline constexpr int kMaxBatchEvents = 1024;
inline constexpr std::array<std::string_view, 5> kInjectableFaults{"none", "error", "out_of_memory", "hang",
                                                                   "wrong_result"};

struct DeviceOptions {
  /// As listBackends() numbers them; -1 takes the best fit.
  int index = -1;
  /// Of device memory; 0 sets no budget. Each of `sharers` trackers keeps to an equal part, and cuts its batches to
  /// fit.
  std::int64_t memoryBytes = 0;
  int sharers = 1;
  /// For one launch, from the first copy to the last.
  double timeLimitSeconds = 30;
  /// The most that share a launch. An event with more clusters has one to itself.
  int batchEvents = 256;
  int batchClusters = 1'000'000;
  /// Whether the device must match the CPU on a small event before it is used.
  bool selfCheck = true;
  /// One event in this many is redone on the CPU and compared; 0 for none.
  int crossCheckEvery = 0;
  /// Waits after each kernel, so that an error names it, and fills scratch memory with nonsense first.
  bool debug = false;
  /// One of kInjectableFaults. A tracker's launches count from 0, which is its self-check.
  std::string injectFault = "none";
  int injectAtLaunch = 0;
};

/// Shared by the trackers of one device, so that a fault which one meets takes it from them all. It is thread-safe.
class DeviceHealth {
 public:
  /// Is called once, with the cause, on the thread that met the fault.
  explicit DeviceHealth(std::function<void(const std::string&)> onFault = {}) : onFault_(std::move(onFault)) {}

  [[nodiscard]] bool inService() const { return inService_; }
  /// The first, which took the device out of service for good.
  [[nodiscard]] std::string fault() const {
    const std::lock_guard lock(mutex_);
    return fault_;
  }
  void takeOutOfService(const std::string& cause) {
    const std::lock_guard lock(mutex_);
    if (!inService_) return;
    fault_ = cause;
    inService_ = false;
    if (onFault_) onFault_(cause);
  }

  std::atomic<std::uint64_t> launches{0};
  /// Events that the device tracked, and those of them that were cross-checked.
  std::atomic<std::uint64_t> deviceEvents{0};
  std::atomic<std::uint64_t> crossChecks{0};
  /// Events that the CPU tracked in its place: past the memory budget, or after a fault.
  std::atomic<std::uint64_t> oversizedEvents{0};
  std::atomic<std::uint64_t> eventsAfterFault{0};

 private:
  std::function<void(const std::string&)> onFault_;
  std::atomic<bool> inService_{true};
  mutable std::mutex mutex_;
  std::string fault_;
};

}  // namespace tpctrack
