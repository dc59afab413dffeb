#include "tracker/sequence/arena_plan.hpp"

#include <algorithm>
#include <functional>

namespace tpctrack::kernels {
namespace {

/// Counters that different threads raise get a cache line each.
constexpr std::size_t kCacheLine = 64;
/// As views.hpp promises.
constexpr std::size_t kBytesBefore = 64;
constexpr std::size_t kElementsAfter = std::size_t{2} * kMaxLanes;

struct Lifetime {
  int first;
  int last;

  [[nodiscard]] bool overlaps(Lifetime other) const { return first <= other.last && other.first <= last; }
};

struct Stretch {
  std::size_t offset;
  std::vector<Lifetime> users;
};

Lifetime lifetimeOf(const FlowGraph& graph, const ArrayUse& array, const ArenaOptions& options) {
  const Lifetime own{array.firstStep, array.lastStep};
  const Lifetime chunks{0, graph.lastChunkStep()};
  if (!options.chunksHaveOwnArea || array.isOfChunk || !own.overlaps(chunks)) return own;
  // One chunk may be at its first step while another is at its last.
  return {chunks.first, std::max(own.last, chunks.last)};
}

ArenaPlan::Area planArea(const FlowGraph& graph, const ArenaOptions& options, std::vector<int> ids,
                         std::vector<ArenaPlan::Placement>& placements) {
  ArenaPlan::Area area;
  for (const int id : ids) {
    if (graph.arrays()[id].storage != Storage::kZeroed) continue;
    placements[id].offset = area.zeroedBytes;
    area.zeroedBytes += placements[id].bytes;
  }
  area.bytes = area.zeroedBytes;

  // The largest come first, so that a stretch holds whatever joins it later.
  std::erase_if(ids, [&](int id) { return graph.arrays()[id].storage != Storage::kPooled; });
  std::ranges::stable_sort(ids, std::greater{}, [&](int id) { return placements[id].bytes; });
  std::vector<Stretch> stretches;
  for (const int id : ids) {
    const Lifetime lifetime = lifetimeOf(graph, graph.arrays()[id], options);
    auto stretch = std::ranges::find_if(stretches, [&](const Stretch& one) {
      return options.fenceBytes == 0 &&
             std::ranges::none_of(one.users, [&](Lifetime user) { return user.overlaps(lifetime); });
    });
    if (stretch == stretches.end()) {
      stretch = stretches.insert(stretch, {alignedTo(kArenaAlignment, area.bytes + kBytesBefore), {}});
      area.bytes = stretch->offset + placements[id].bytes + options.fenceBytes;
    }
    stretch->users.push_back(lifetime);
    placements[id].offset = stretch->offset;
  }
  area.bytes = alignedTo(kArenaAlignment, area.bytes);
  return area;
}

}  // namespace

ArenaPlan planArena(const FlowGraph& graph, const Capacity& capacity, const ArenaOptions& options) {
  ArenaPlan plan;
  std::vector<int> ofEvent;
  std::vector<int> ofChunk;
  for (const ArrayUse& array : graph.arrays()) {
    ArenaPlan::Placement& placement = plan.arrays.emplace_back();
    if (array.storage == Storage::kExternal || array.firstStep == kNone) continue;
    placement.isInChunkArea = array.isOfChunk && options.chunksHaveOwnArea;
    if (array.storage == Storage::kZeroed) {
      placement.stride = alignedTo(kCacheLine, array.elementBytes * array.fixedLength);
      placement.bytes = placement.stride * options.copies;
    } else {
      // As many elements apart for every array of one extent, which lanes/batch.hpp relies on.
      const std::size_t elements = capacity.*array.extent + kElementsAfter;
      placement.stride = array.elementBytes * alignedTo(kCacheLine, elements + kBytesBefore);
      placement.bytes = placement.stride * (options.copies - 1) + array.elementBytes * elements;
    }
    (placement.isInChunkArea ? ofChunk : ofEvent).push_back(static_cast<int>(plan.arrays.size()) - 1);
  }
  plan.event = planArea(graph, options, ofEvent, plan.arrays);
  plan.chunk = planArea(graph, options, ofChunk, plan.arrays);
  return plan;
}

}  // namespace tpctrack::kernels
