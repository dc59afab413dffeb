// A CPU back end's memory: the event's arrays, and those of each thread's chunk. Its plan is kept until an event
// outgrows it, so the same pages serve every event.
#pragma once

#include <vector>

#include "tracker/backends/cpu/mapped_memory.hpp"
#include "tracker/backends/module.hpp"
#include "tracker/sequence/arena_plan.hpp"

namespace tpctrack::kernels {

class CpuArena {
 public:
  /// Its users are the threads of one event, or the events of one thread's batch, which share no array.
  enum class Users { kThreads, kEvents };

  CpuArena(Users kind, int users, int rows)
      : offsets_(users), copies_(kind == Users::kEvents ? users : 1), rows_(rows) {}

  /// Makes it hold the arrays of `graph` for an event of the size `needed`, and clears the event's zeroed ones.
  void prepare(const FlowGraph& graph, const Settings& settings, EventSize needed);
  /// Clears the zeroed arrays of that thread's chunk.
  void startChunk(int thread) const;

  /// Says where the external arrays lie for one user.
  void pointInputs(int user, const Inputs& inputs, const TpctrackJob& job, const Geometry& geometry,
                   const SliceChunk& chunk, Summary& summary);
  [[nodiscard]] Addresses addresses(int user) const { return {memory_.data(), offsets_[user].data()}; }

 private:
  void plan(const FlowGraph& graph, const Settings& settings, EventSize size);
  void preferHugePages() const;
  [[nodiscard]] std::size_t chunkAreaOf(std::size_t thread) const {
    return plan_.chunk.offset + thread * plan_.chunk.bytes;
  }

  MappedMemory memory_;
  /// What the plan is for. It has room for an event that is a quarter larger.
  const FlowGraph* graph_ = nullptr;
  EventSize size_;
  ArenaPlan plan_;
  /// By user and array.
  std::vector<std::vector<long>> offsets_;
  int copies_;
  int rows_;
};

}  // namespace tpctrack::kernels
