// Writes the sequence down as a program for the CPU: two lists of steps, each a function and its kernel's arguments.
#pragma once

#include <vector>

#include "tracker/backends/cpu/executors.hpp"
#include "tracker/backends/load_clusters.hpp"
#include "tracker/sequence/flow.hpp"
#include "tracker/stages/published.hpp"

namespace tpctrack::kernels {

struct CpuStep {
  void (*run)(const Arguments&, StepContext&);
  Arguments arguments;
  /// For a kernel that fills its lanes from several events; otherwise null.
  void (*runBatch)(const Arguments&, std::span<const StepContext>) = nullptr;
};

struct CpuProgram {
  FlowGraph graph;
  std::vector<CpuStep> ofChunk;
  /// They follow those of all the chunks.
  std::vector<CpuStep> ofEvent;
};

/// The sequence's `flow`, as far as a chunk's and the event's are alike.
template <class Executor>
class CpuFlow : public Flow {
 public:
  CpuFlow(FlowGraph& graph, std::vector<CpuStep>& steps) : Flow(graph), steps_(steps) {}

  void stage(Stage stage) { add<StartStage, startStage>({static_cast<int>(stage)}, 0); }

  template <class Kernel>
  void each(const Kernel& kernel, int line = __builtin_LINE()) {
    add<Kernel, Executor::template each<Kernel>>(kernel, line);
  }
  template <class Kernel>
  void eachCrew(const Kernel& kernel, int line = __builtin_LINE()) {
    add<Kernel, Executor::template eachCrew<Kernel>>(kernel, line);
  }
  template <class Kernel>
  void eachLane(const Kernel& kernel, int line = __builtin_LINE()) {
    add<Kernel, Executor::template eachLane<Kernel>>(kernel, line);
  }
  template <class Kernel>
  void eachRange(const Kernel& kernel, int line = __builtin_LINE()) {
    add<Kernel, Executor::template eachRange<Kernel>>(kernel, line);
    if constexpr (TakesBatches<Kernel>::kValue) {
      steps_.back().runBatch = runInBatch<typename Executor::LaneShape, Kernel>;
    }
  }
  template <class Trace>
  void trace(const Trace& trace, int line = __builtin_LINE()) {
    const auto show = [](const Arguments& arguments, StepContext& context) {
      if (context.job.observer.show != nullptr) showTrace<Trace>(arguments, context.addresses, context.job.observer);
    };
    steps_.push_back({show, graph_.connect(trace, line)});
  }

 protected:
  template <class Kernel, void (*Run)(const Kernel&, StepContext&)>
  void add(const Kernel& kernel, int line) {
    steps_.push_back({bindAndRun<Kernel, Run>, graph_.connect(kernel, line)});
  }

 private:
  struct StartStage {
    Number stage;
  };

  static void startStage(const StartStage& step, StepContext& context) {
    context.clock.start(static_cast<Stage>(int{step.stage}));
  }

  template <class Kernel, void (*Run)(const Kernel&, StepContext&)>
  static void bindAndRun(const Arguments& arguments, StepContext& context) {
    Run(bindKernel<Kernel>(arguments, context.addresses), context);
  }

  std::vector<CpuStep>& steps_;
};

template <class Shape>
class ChunkFlow : public CpuFlow<ChunkExecutor<Shape>> {
 public:
  explicit ChunkFlow(CpuProgram& program) : CpuFlow<ChunkExecutor<Shape>>(program.graph, program.ofChunk) {}

  Clusters<Array> load() {
    const NewArray column = this->allocate(&Capacity::chunkHits);
    const Clusters<Array> clusters{column, column, column, column, column, column, column};
    this->stage(Stage::kLoad);
    this->template add<Load, copyClusters>({this->inputs().chunk, clusters}, 0);
    return clusters;
  }
  template <class Kernel>
  void eachBlock(const Kernel& kernel, int line = __builtin_LINE()) {
    this->template add<Kernel, ChunkExecutor<Shape>::template eachBlock<Kernel>>(kernel, line);
  }

 private:
  struct Load {
    In<SliceChunk> chunk;
    Clusters<Out> clusters;
  };

  static void copyClusters(const Load& load, StepContext& context) {
    loadClusters(context.job, load.chunk->firstSlice, load.chunk->endSlice, load.clusters);
  }
};

template <class Shape>
class EventFlow : public CpuFlow<EventExecutor<Shape>> {
 public:
  explicit EventFlow(CpuProgram& program)
      : CpuFlow<EventExecutor<Shape>>(program.graph, program.ofEvent), program_(program) {}

  template <class Work>
  void eachChunk(const Work& work) {
    program_.graph.beginChunk();
    ChunkFlow<Shape> flow(program_);
    work(flow);
    program_.graph.endChunk();
  }
  template <class Kernel>
  Sorted sort(Extent extent, const Kernel& kernel, int line = __builtin_LINE()) {
    const Sorted sorted = this->allocateSorted(extent);
    this->template add<SortBy<Kernel>, EventExecutor<Shape>::template sort<Kernel>>(
        {kernel, sorted.order, sorted.keys, sorted.itemCount}, line);
    return sorted;
  }
  template <class Kernel>
  Array<int> scan(Extent extent, const Kernel& kernel, int line = __builtin_LINE()) {
    const Array<int> sums = this->allocate(extent);
    this->template add<ScanOf<Kernel>, EventExecutor<Shape>::template scan<Kernel>>({kernel, sums}, line);
    return sums;
  }
  void publish(const Published& published, int line = __builtin_LINE()) {
    this->template add<Published, pointResult>(published, line);
  }

 private:
  static void pointResult(const Published& published, StepContext& context) {
    context.result = {published.summary.data(),           published.segments.data(),
                      published.segmentClusterIds.data(), published.tracks.data(),
                      published.trackClusterIds.data(),   published.trackClusterFlags.data(),
                      published.residuals.data(),         published.collisions.data(),
                      published.carried.data(),           {},
                      context.team.sharedSeconds};
  }

  CpuProgram& program_;
};

}  // namespace tpctrack::kernels
