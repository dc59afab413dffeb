// The CPU back end for any lane type. Each thread takes a chunk of slices at a time through all the slice stages, in
// memory of its own, so that the chunk stays in its cache.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tracker/backends/cpu/cpu_batch.hpp"
#include "tracker/sequence/sequence.hpp"

namespace tpctrack::kernels {

template <class LaneType, class NarrowLaneType = LaneType>
struct CpuShape {
  using Real = LaneType;
  using NarrowReal = NarrowLaneType;
  static constexpr int kBlockThreads = 1;
  /// Small slices are put together up to this many hits, to fill the lanes.
  static constexpr int kChunkHits = 24'000;
  static int pick(int i, int /*count*/) { return i; }
};

template <class Shape>
class CpuBackend {
 public:
  /// The library has checked the processor: this code could not even be loaded on the wrong one.
  static void probe() {}

  explicit CpuBackend(const TpctrackSetup& setup)
      : geometry_(*setup.geometry),
        team_(setup.threads, setup.firstProcessor),
        workers_(setup.threads),
        sorter_(team_),
        arena_(CpuArena::Users::kThreads, setup.threads, geometry_.rows),
        batch_(geometry_, team_, sorter_) {
    chunkStarts_.reserve(kSliceCapacity + 1);
  }

  /// Gives how many of the leading jobs it has run.
  std::size_t run(std::span<const TpctrackJob> jobs, TpctrackResult* results) {
    const StandardArithmetic arithmetic;
    team_.pinCaller();
    const CpuProgram& program = programFor(jobs.front());
    if (const std::size_t together = batch_.lengthOf(jobs); together > 1 && toGoAlone_ == 0) {
      if (batch_.run(program, jobs.first(together), results)) return together;
      toGoAlone_ = together;
    }
    toGoAlone_ -= toGoAlone_ > 0 ? 1 : 0;
    runAlone(program, jobs.front(), *results);
    return 1;
  }

 private:
  struct alignas(64) Worker {
    SliceChunk chunk;
    StageClock clock;
  };

  void runAlone(const CpuProgram& program, const TpctrackJob& job, TpctrackResult& result) {
    team_.sharedSeconds = 0;
    prepare(program.graph, job);
    const auto runSteps = [&](const std::vector<CpuStep>& steps, int thread) {
      StepContext context{arena_.addresses(thread), job, result, workers_[thread].clock, team_, sorter_};
      for (const CpuStep& step : steps) step.run(step.arguments, context);
      context.clock.stop();
    };
    team_.share(static_cast<int>(chunkStarts_.size()) - 1, [&](int thread, int chunk) {
      workers_[thread].chunk = chunkOf(job.constants->layout, chunkStarts_[chunk], chunkStarts_[chunk + 1]);
      arena_.startChunk(thread);
      runSteps(program.ofChunk, thread);
    });
    runSteps(program.ofEvent, 0);
    for (const Worker& worker : workers_) {
      for (int stage = 0; stage < kStages; ++stage) result.stageSeconds[stage] += worker.clock.seconds[stage];
    }
  }

  /// It runs once for each task, and would take the compiler long to optimise.
  [[gnu::cold]] static void record(CpuProgram& program, const TpctrackJob& job) {
    EventFlow<Shape> flow(program);
    trackEvent(flow, job.constants->settings, job.task);
  }

  const CpuProgram& programFor(const TpctrackJob& job) {
    std::optional<CpuProgram>& program = programs_[job.task.index()];
    if (!program) {
      CpuProgram recorded;
      record(recorded, job);
      program = std::move(recorded);
    }
    return *program;
  }

  /// Gives the hits of the largest chunk.
  int formChunks(const TpctrackJob& job) {
    const int* start = job.constants->layout.sliceStart;
    const int slices = geometry_.slices;
    const int wanted = std::min(Shape::kChunkHits, start[slices] / team_.size() + 1);
    // An observer is shown each stage for the whole event.
    const bool isObserved = job.observer.show != nullptr;
    chunkStarts_.assign(1, 0);
    int largest = 0;
    for (int end = 1; end <= slices; ++end) {
      const int held = start[end] - start[chunkStarts_.back()];
      const bool fullEnough = !isObserved && (held >= wanted || 2 * held > Shape::kChunkHits);
      if (end < slices && !fullEnough) continue;
      chunkStarts_.push_back(end);
      largest = std::max(largest, held);
    }
    return largest;
  }

  void prepare(const FlowGraph& graph, const TpctrackJob& job) {
    const EventLayout& layout = job.constants->layout;
    arena_.prepare(graph, job.constants->settings, {layout.hits(), formChunks(job), layout.capacityScale});
    summary_ = {};
    for (int thread = 0; thread < team_.size(); ++thread) {
      workers_[thread].clock.seconds = {};
      arena_.pointInputs(thread, graph.inputs(), job, geometry_, workers_[thread].chunk, summary_);
    }
  }

  Geometry geometry_;
  ThreadTeam team_;
  std::vector<Worker> workers_;
  std::vector<int> chunkStarts_;
  KeySorter sorter_;
  /// By Task::index.
  std::array<std::optional<CpuProgram>, Task::kCount> programs_;
  CpuArena arena_;
  CpuBatch batch_;
  /// The next jobs, whose batch did not stand and would not again.
  std::size_t toGoAlone_ = 0;
  /// All threads write it.
  alignas(64) Summary summary_{};
};

}  // namespace tpctrack::kernels
