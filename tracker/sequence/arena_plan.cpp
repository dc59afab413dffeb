#include "tracker/sequence/arena_plan.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace tpctrack::kernels {
namespace {

/// Counters that different threads raise get a cache line each.
constexpr std::size_t kCacheLine = 64;
/// As views.hpp promises.
constexpr std::size_t kBytesBefore = 64;
static_assert(kBytesBefore >= kMaxLanes * sizeof(int), "a vector may be loaded that ends before an array");
constexpr std::size_t kElementsAfter = std::size_t{2} * kMaxLanes;

struct Lifetime {
  int first;
  int last;

  [[nodiscard]] bool overlaps(Lifetime other) const { return first <= other.last && other.first <= last; }
};

/// An array, or all the chunks' areas.
struct Tenant {
  ArenaPlan::Placement* placement;
  Lifetime lifetime;
  bool isZeroed;
};

std::size_t bytesOf(const Tenant& tenant) { return tenant.placement->bytes; }

Lifetime lifetimeOf(const FlowGraph& graph, const ArrayUse& array, const ArenaOptions& options) {
  const Lifetime own{array.firstStep, array.lastStep};
  const Lifetime chunks{0, graph.lastChunkStep()};
  if (options.chunkAreas == 0 || array.isOfChunk || !own.overlaps(chunks)) return own;
  // One chunk may be at its first step while another is at its last.
  return {chunks.first, std::max(own.last, chunks.last)};
}

ArenaPlan::Area planArea(const ArenaOptions& options, std::vector<Tenant> tenants) {
  ArenaPlan::Area area;
  for (const Tenant& tenant : tenants) {
    if (tenant.isZeroed) tenant.placement->offset = std::exchange(area.bytes, area.bytes + tenant.placement->bytes);
  }
  area.zeroedBytes = area.bytes;

  // Those likely to touch the most come first, so that those that join a stretch later touch no more of it.
  std::erase_if(tenants, [](const Tenant& tenant) { return tenant.isZeroed; });
  std::ranges::stable_sort(tenants, std::greater{}, [](const Tenant& tenant) { return tenant.placement->likelyBytes; });
  std::vector<std::vector<Tenant>> stretches;
  for (const Tenant& tenant : tenants) {
    const auto isInTheWay = [&](const Tenant& other) {
      return options.fenceBytes > 0 || other.lifetime.overlaps(tenant.lifetime);
    };
    const auto vacant =
        std::ranges::find_if(stretches, [&](const auto& stretch) { return std::ranges::none_of(stretch, isInTheWay); });
    (vacant == stretches.end() ? stretches.emplace_back() : *vacant).push_back(tenant);
  }
  // The longest tail that stays untouched then lies at the area's end.
  std::ranges::stable_sort(stretches, {}, [](const std::vector<Tenant>& stretch) {
    return bytesOf(std::ranges::max(stretch, {}, bytesOf));
  });
  for (const std::vector<Tenant>& stretch : stretches) {
    const std::size_t offset = alignedTo(kArenaAlignment, area.bytes + kBytesBefore);
    for (const Tenant& tenant : stretch) {
      tenant.placement->offset = offset;
      area.likelyBytes = std::max(area.likelyBytes, offset + tenant.placement->likelyBytes);
      area.bytes = std::max(area.bytes, offset + tenant.placement->bytes + options.fenceBytes);
    }
  }
  area.bytes = alignedTo(kArenaAlignment, area.bytes);
  return area;
}

}  // namespace

ArenaPlan planArena(const FlowGraph& graph, const Capacity& capacity, const ArenaOptions& options) {
  ArenaPlan plan;
  // The tenants point into it.
  plan.arrays.reserve(graph.arrays().size());
  std::vector<Tenant> ofEvent;
  std::vector<Tenant> ofChunk;
  for (const ArrayUse& array : graph.arrays()) {
    ArenaPlan::Placement& placement = plan.arrays.emplace_back();
    if (array.storage == Storage::kExternal || array.firstStep == kNone) continue;
    placement.isInChunkArea = array.isOfChunk && options.chunkAreas > 0;
    if (array.storage == Storage::kZeroed) {
      placement.stride = alignedTo(kCacheLine, array.elementBytes * array.fixedLength);
      placement.bytes = placement.stride * options.copies;
    } else {
      // As many elements apart for every array of one extent, which lanes/batch.hpp relies on.
      const std::size_t elements = capacity.*array.extent + kElementsAfter;
      placement.stride = array.elementBytes * alignedTo(kCacheLine, elements + kBytesBefore);
      placement.bytes = placement.stride * (options.copies - 1) + array.elementBytes * elements;
      placement.likelyBytes = array.elementBytes * (options.likelyUse.value_or(capacity).*array.extent);
    }
    (placement.isInChunkArea ? ofChunk : ofEvent)
        .push_back({&placement, lifetimeOf(graph, array, options), array.storage == Storage::kZeroed});
  }
  plan.chunk = planArea(options, ofChunk);
  ArenaPlan::Placement chunkAreas;
  chunkAreas.bytes = plan.chunk.bytes * options.chunkAreas;
  chunkAreas.likelyBytes = plan.chunk.likelyBytes * options.chunkAreas;
  if (options.chunkAreas > 0) ofEvent.push_back({&chunkAreas, {0, graph.lastChunkStep()}, false});
  plan.event = planArea(options, ofEvent);
  plan.chunk.offset = chunkAreas.offset;
  return plan;
}

}  // namespace tpctrack::kernels
