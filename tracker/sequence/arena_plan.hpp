// Where each array lies. Arrays whose uses do not overlap take turns in one stretch of memory, from its start: most are
// far from full, so they then share the pages and cache lines that they touch, and a stretch's tail is never touched.
//
//   | zeroed arrays | stretch | stretch | ...        an area: the event's, or on a CPU that of one thread's chunks
//
// The chunks' areas lie side by side in one of the event's stretches.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tracker/sequence/flow.hpp"

namespace tpctrack::kernels {

struct ArenaOptions {
  /// If above 0, this many chunks run side by side, each in an area of its own.
  int chunkAreas = 0;
  /// If above 0, no arrays share memory, and each is followed by this many unused bytes.
  std::size_t fenceBytes = 0;
  /// Each array is there this many times, once for each event of a CPU's batch.
  int copies = 1;
  /// Where only touched pages cost memory: how much of each array is likely to be used.
  std::optional<Capacity> likelyUse{};
};

struct ArenaPlan {
  struct Area {
    /// From the event's area's start, of the first.
    std::size_t offset = 0;
    std::size_t zeroedBytes = 0;
    std::size_t bytes = 0;
    /// Those up to the last that is likely to be touched.
    std::size_t likelyBytes = 0;
  };
  struct Placement {
    bool isInChunkArea = false;
    /// From its area's start.
    std::size_t offset = 0;
    /// With its padding. 0 for an array that is external, or that no step uses.
    std::size_t bytes = 0;
    /// From one copy to the next.
    std::size_t stride = 0;
    /// Those from its start that are likely to be touched.
    std::size_t likelyBytes = 0;
  };

  Area event;
  Area chunk;
  /// By Array::id.
  std::vector<Placement> arrays;
};

/// Of areas and stretches.
inline constexpr std::size_t kArenaAlignment = 256;

constexpr std::size_t alignedTo(std::size_t alignment, std::size_t bytes) {
  return (bytes + alignment - 1) / alignment * alignment;
}

ArenaPlan planArena(const FlowGraph& graph, const Capacity& capacity, const ArenaOptions& options);

}  // namespace tpctrack::kernels
