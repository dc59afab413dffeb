// Queues kernels on one stream. Only an observer makes it wait for the device.
#pragma once

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <vector>

#include "gpu/backends/cuda/device_arena.cuh"
#include "gpu/backends/cuda/launchers.cuh"
#include "gpu/pipeline/trace.hpp"

namespace tpctrack::kernels {

class CudaExecutor {
 public:
  CudaExecutor(const DeviceArena& arena, cudaStream_t stream) : arena_(arena), stream_(stream) {
    int device = 0;
    int multiprocessors = 0;
    check(cudaGetDevice(&device), "finding the device");
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device), "asking the device's size");
    // As many groups as can be resident; more would only wait.
    maxGroups_ = 16 * multiprocessors;
  }

  void begin(const TpctrackJob& job) {
    job_ = &job;
    stages_.clear();
  }

  /// Once the arena is planned: makes room for the largest sort and scan.
  void reserve() {
    const std::size_t items = arena_.plan().capacity.items + 1;
    unsortedKeys_.reserve(items * sizeof(Key));
    unsortedItems_.reserve(items * sizeof(int));
    std::size_t forSort = 0;
    std::size_t forScan = 0;
    sortPairs(nullptr, forSort, static_cast<int>(items));
    sum(nullptr, forScan, static_cast<int>(items));
    cubScratch_.reserve(std::max(forSort, forScan));
  }

  void stage(Stage stage) {
    if (marks_.size() == stages_.size()) marks_.push_back(makeTimeMark());
    check(cudaEventRecord(marks_[stages_.size()].get(), stream_), "marking a stage");
    stages_.push_back(stage);
  }

  /// After a last stage(Stage::kCount), once the stream has been waited for.
  void addStageTimes(double* seconds) const {
    for (std::size_t i = 0; i + 1 < stages_.size(); ++i) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, marks_[i].get(), marks_[i + 1].get()), "timing a stage");
      seconds[static_cast<int>(stages_[i])] += 1e-3 * milliseconds;
    }
  }

  void trace(Trace trace) const {
    if (job_->observe == nullptr) return;
    const auto copy = std::make_unique_for_overwrite<SliceCounts[]>(arena_.bytes() / sizeof(SliceCounts) + 1);
    check(cudaMemcpyAsync(copy.get(), arena_.workspace(), arena_.bytes(), cudaMemcpyDeviceToHost, stream_),
          "copying the arena");
    check(cudaStreamSynchronize(stream_), "running a stage");
    showStage(trace, *reinterpret_cast<const Workspace*>(copy.get()), *job_);
  }

  template <class Kernel>
  void each(const Kernel& kernel) {
    launch(runEach<Kernel>, kernel);
  }
  template <class Kernel>
  void eachLane(const Kernel& kernel) {
    launch(runEachLane<Kernel>, kernel);
  }
  template <class Kernel>
  void eachRange(const Kernel& kernel) {
    launch(runEachRange<Kernel>, kernel);
  }
  template <class Kernel>
  void eachBlock(const Kernel& kernel) {
    runEachBlock<<<kernel.blocks(arena_.plan()), kMaxBlockThreads, 0, stream_>>>(kernel, arena_.workspace());
    check(cudaGetLastError(), "launching a kernel");
  }
  template <class Kernel>
  void sort(const Kernel& kernel) {
    launch(writeKeys<Kernel>, kernel, unsortedKeys_.as<Key>(), unsortedItems_.as<int>());
    std::size_t bytes = cubScratch_.bytes();
    sortPairs(cubScratch_.as(), bytes, kernel.bound(arena_.plan()));
  }
  template <class Kernel>
  void scan(const Kernel& kernel) {
    launch(writeAmounts<Kernel>, kernel, unsortedItems_.as<int>());
    std::size_t bytes = cubScratch_.bytes();
    sum(cubScratch_.as(), bytes, kernel.bound(arena_.plan()) + 1);
  }

 private:
  template <class Function, class Kernel, class... More>
  void launch(Function function, const Kernel& kernel, More... more) {
    const int groups = std::min(kernel.bound(arena_.plan()) / kThreadsPerGroup + 1, maxGroups_);
    function<<<groups, kThreadsPerGroup, 0, stream_>>>(kernel, arena_.workspace(), more...);
    check(cudaGetLastError(), "launching a kernel");
  }

  void sortPairs(void* scratch, std::size_t& bytes, int count) {
    const Workspace& w = arena_.plan();
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, unsortedKeys_.as<Key>(), arena_.onDevice(w.sortedKeys),
                                          unsortedItems_.as<int>(), arena_.onDevice(w.order), count, 0, 64, stream_),
          "sorting");
  }

  void sum(void* scratch, std::size_t& bytes, int count) {
    check(cub::DeviceScan::ExclusiveSum(scratch, bytes, unsortedItems_.as<int>(), arena_.onDevice(arena_.plan().sums),
                                        count, stream_),
          "scanning");
  }

  const DeviceArena& arena_;
  cudaStream_t stream_;
  int maxGroups_ = 0;
  const TpctrackJob* job_ = nullptr;
  DeviceMemory unsortedKeys_;
  DeviceMemory unsortedItems_;
  DeviceMemory cubScratch_;
  std::vector<TimeMark> marks_;
  std::vector<Stage> stages_;
};

}  // namespace tpctrack::kernels
