#include "tracker/backends/cpu/cpu_batch.hpp"

#include <algorithm>

namespace tpctrack::kernels {
namespace {

bool areAlike(const TpctrackJob& a, const TpctrackJob& b) {
  return a.task.index() == b.task.index() && a.distortionSerial == b.distortionSerial &&
         a.constants->fitModel.curvatureScale == b.constants->fitModel.curvatureScale;
}

}  // namespace

CpuBatch::CpuBatch(const Geometry& geometry, ThreadTeam& team, KeySorter& sorter)
    : geometry_(geometry),
      team_(team),
      sorter_(sorter),
      arena_(CpuArena::Users::kEvents, kMaxCpuBatchEvents, geometry.rows) {
  contexts_.reserve(kMaxCpuBatchEvents);
}

std::size_t CpuBatch::lengthOf(std::span<const TpctrackJob> jobs) const {
  if (team_.size() > 1) return 0;
  std::size_t length = 0;
  for (int hits = 0; length < std::min(jobs.size(), chunks_.size()); ++length) {
    const TpctrackJob& job = jobs[length];
    hits += clustersOf(job);
    if (hits > kMaxCpuBatchClusters || job.task.findsTimes || job.observer.show != nullptr) break;
    if (!areAlike(job, jobs.front())) break;
  }
  return length;
}

bool CpuBatch::run(const CpuProgram& program, std::span<const TpctrackJob> jobs, TpctrackResult* results) {
  int mostHits = 0;
  int allHits = 0;
  for (const TpctrackJob& job : jobs) {
    mostHits = std::max(mostHits, clustersOf(job));
    allHits += clustersOf(job);
  }
  arena_.prepare(program.graph, jobs.front().constants->settings, {mostHits, mostHits, 1});
  arena_.startChunk(0);
  clock_.seconds = {};
  team_.sharedSeconds = 0;
  contexts_.clear();
  for (int event = 0; event < std::ssize(jobs); ++event) {
    chunks_.at(event) = chunkOf(jobs[event].constants->layout, 0, geometry_.slices);
    summaries_.at(event) = {};
    arena_.pointInputs(event, program.graph.inputs(), jobs[event], geometry_, chunks_.at(event), summaries_.at(event));
    contexts_.push_back({arena_.addresses(event), jobs[event], results[event], clock_, team_, sorter_});
  }
  runSteps(program.ofChunk);
  runSteps(program.ofEvent);
  clock_.stop();
  shareOut(jobs, results, allHits);
  return (summaries_.front().exceeded & kLimitSearchWindow) == 0;
}

void CpuBatch::runSteps(const std::vector<CpuStep>& steps) {
  for (const CpuStep& step : steps) {
    if (step.runBatch != nullptr) {
      step.runBatch(step.arguments, contexts_);
    } else {
      for (StepContext& context : contexts_) step.run(step.arguments, context);
    }
  }
}

/// Each event is given the batch's use of lanes, and a share of its time by clusters.
void CpuBatch::shareOut(std::span<const TpctrackJob> jobs, TpctrackResult* results, int allHits) {
  for (int stage = 0; stage < kStages; ++stage) {
    LaneUse use{};
    for (const Summary& summary : std::span(summaries_).first(jobs.size())) {
      use = {use.busy + summary.laneUse[stage].busy, use.all + summary.laneUse[stage].all};
    }
    for (std::size_t event = 0; event < jobs.size(); ++event) {
      const double share = (clustersOf(jobs[event]) + 1.0) / (allHits + static_cast<double>(jobs.size()));
      summaries_.at(event).laneUse[stage] = use;
      results[event].stageSeconds[stage] = clock_.seconds.at(stage) * share;
      results[event].sharedSeconds = team_.sharedSeconds * share;
    }
  }
}

}  // namespace tpctrack::kernels
