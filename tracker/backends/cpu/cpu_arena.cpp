#include "tracker/backends/cpu/cpu_arena.hpp"

#include <algorithm>
#include <cstring>

namespace tpctrack::kernels {
namespace {

EventSize withRoomToSpare(EventSize size) {
  return {size.hits + size.hits / 4, size.chunkHits + size.chunkHits / 4, size.capacityScale};
}

bool holds(EventSize size, EventSize needed) {
  return needed.hits <= size.hits && needed.chunkHits <= size.chunkHits && needed.capacityScale <= size.capacityScale;
}

/// A small event that needed much capacity says nothing of large ones.
EventSize grown(EventSize size, EventSize needed) {
  return {std::max(size.hits, needed.hits), std::max(size.chunkHits, needed.chunkHits), needed.capacityScale};
}

}  // namespace

void CpuArena::prepare(const FlowGraph& graph, const Settings& settings, EventSize needed) {
  if (!holds(withRoomToSpare(size_), needed)) {
    plan(graph, settings, grown(size_, needed));
  } else if (&graph != graph_) {
    plan(graph, settings, size_);
  }
  std::memset(memory_.data(), 0, plan_.event.zeroedBytes);
}

void CpuArena::startChunk(int thread) const {
  std::memset(memory_.data() + chunkAreaOf(thread), 0, plan_.chunk.zeroedBytes);
}

void CpuArena::pointInputs(int user, const Inputs& inputs, const TpctrackJob& job, const Geometry& geometry,
                           const SliceChunk& chunk, Summary& summary) {
  const auto point = [&]<class T>(Array<T> array, const T* first) {
    offsets_[user][array.id()] = reinterpret_cast<long>(first) - reinterpret_cast<long>(memory_.data());
  };
  point(inputs.geometry, &geometry);
  point(inputs.constants, job.constants);
  point(inputs.chunk, &chunk);
  point(inputs.givenSegments, job.givenSegments);
  point(inputs.givenEntries, job.givenEntries);
  point(inputs.distortionPoints, job.distortionPoints);
  point(inputs.earlierOrigins, job.earlierOrigins);
  point(inputs.summary, &summary);
}

void CpuArena::plan(const FlowGraph& graph, const Settings& settings, EventSize size) {
  // If there is no memory for it, the next event starts afresh.
  size_ = {};
  plan_ = planArena(graph, capacityFor(settings, rows_, withRoomToSpare(size)),
                    {.chunkAreas = static_cast<int>(offsets_.size()) / copies_,
                     .fenceBytes = MappedMemory::kFenceBytes,
                     .copies = copies_,
                     .likelyUse = likelyUseOf(capacityFor(settings, rows_, size))});
  const std::size_t bytes = plan_.event.bytes;
  if (bytes > memory_.size() || MappedMemory::kFenceBytes > 0 || &graph == graph_) memory_.reset(bytes);
  for (std::size_t user = 0; user < offsets_.size(); ++user) {
    offsets_[user].resize(plan_.arrays.size());
    for (std::size_t id = 0; id < plan_.arrays.size(); ++id) {
      const ArenaPlan::Placement& array = plan_.arrays[id];
      const std::size_t offset = array.offset + (array.isInChunkArea ? chunkAreaOf(user / copies_) : 0);
      offsets_[user][id] = static_cast<long>(offset + user % copies_ * array.stride);
      if (array.bytes > 0 && graph.arrays()[id].storage == Storage::kPooled) memory_.fence(offset + array.bytes);
    }
  }
  preferHugePages();
  graph_ = &graph;
  size_ = size;
}

/// They waste an array's untouched tail, so a large arena has them only where it is dense.
void CpuArena::preferHugePages() const {
  // A batch's events each touch only the start of their copy of an array.
  if (copies_ > 1) return;
  constexpr std::size_t kSmallArena = std::size_t{64} << 20U;
  if (memory_.size() <= kSmallArena) return memory_.preferHugePages(0, memory_.size());
  // Another task's plan may have asked for them elsewhere.
  memory_.preferSmallPages();
  for (std::size_t thread = 0; thread < offsets_.size(); ++thread) {
    memory_.preferHugePages(chunkAreaOf(thread), plan_.chunk.likelyBytes);
  }
  for (const ArenaPlan::Placement& array : plan_.arrays) {
    if (!array.isInChunkArea && array.likelyBytes >= MappedMemory::kHugePageBytes) {
      memory_.preferHugePages(array.offset, array.likelyBytes);
    }
  }
}

}  // namespace tpctrack::kernels
