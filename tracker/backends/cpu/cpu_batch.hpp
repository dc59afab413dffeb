// Takes several small events through a program together, a step at a time. Each step's code is then fetched once for
// all of them, and the kernels that walk along tracks fill their lanes from all of them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tracker/backends/cpu/cpu_arena.hpp"
#include "tracker/backends/cpu/cpu_flow.hpp"

namespace tpctrack::kernels {

class CpuBatch {
 public:
  CpuBatch(const Geometry& geometry, ThreadTeam& team, KeySorter& sorter);

  /// How many leading jobs may go together: small triggered events with one task, field and map.
  [[nodiscard]] std::size_t lengthOf(std::span<const TpctrackJob> jobs) const;
  /// Gives false if the results do not stand, since a limit was passed that cannot be put down to one event.
  bool run(const CpuProgram& program, std::span<const TpctrackJob> jobs, TpctrackResult* results);

 private:
  void runSteps(const std::vector<CpuStep>& steps);
  void shareOut(std::span<const TpctrackJob> jobs, TpctrackResult* results, int allHits);

  const Geometry& geometry_;
  ThreadTeam& team_;
  KeySorter& sorter_;
  CpuArena arena_;
  StageClock clock_;
  std::vector<StepContext> contexts_;
  /// Each event is one chunk.
  std::array<SliceChunk, kMaxCpuBatchEvents> chunks_{};
  std::array<Summary, kMaxCpuBatchEvents> summaries_{};
};

}  // namespace tpctrack::kernels
