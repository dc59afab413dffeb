#include "component/storage/pad_event.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>

namespace tpctrack {

void PadEvent::sortByTime() {
  std::vector<std::pair<PadCluster, std::uint32_t>> row;
  std::size_t end = 0;
  for (const std::uint32_t count : rowCounts) {
    const std::size_t first = std::exchange(end, end + count);
    if (std::ranges::is_sorted(std::span(clusters).subspan(first, count), {}, &PadCluster::timeSteps)) continue;
    row.clear();
    for (std::size_t i = first; i < end; ++i) row.emplace_back(clusters[i], ids[i]);
    std::ranges::stable_sort(row, {}, [](const auto& entry) { return entry.first.timeSteps(); });
    for (std::size_t i = first; i < end; ++i) std::tie(clusters[i], ids[i]) = row[i - first];
  }
}

std::vector<PadBlock> PadEvent::blocks() const {
  std::vector<PadBlock> all;
  for (std::uint32_t slice = 0, first = 0; slice * rowsPerSlice < rowCounts.size(); ++slice) {
    const std::uint32_t* counts = &rowCounts[slice * rowsPerSlice];
    PadBlock block{.slice = slice,
                   .count = std::reduce(counts, counts + rowsPerSlice),
                   .rowCounts = counts,
                   .rows = rowsPerSlice,
                   .clusters = clusters.data() + first,
                   .firstId = first,
                   .hasFlags = hasFlags};
    if (!ids.empty() && block.count > 0) {
      const std::span own = std::span(ids).subspan(first, block.count);
      const auto skips = [](std::uint64_t id, std::uint64_t next) { return next != id + 1; };
      const bool countUp = std::ranges::adjacent_find(own, skips) == own.end();
      block.id = countUp ? nullptr : own.data();
      block.firstId = countUp ? own.front() : 0;
    }
    all.push_back(block);
    first += block.count;
  }
  return all;
}

Readout PadEvent::withLength(Readout readout) const {
  if (!readout.isContinuous || readout.frameBins > 0) return readout;
  std::uint32_t lastStep = 0;
  for (const PadCluster& cluster : clusters) lastStep = std::max(lastStep, cluster.timeSteps());
  readout.frameBins = lastStep / kPadSteps + 1;
  return readout;
}

}  // namespace tpctrack
