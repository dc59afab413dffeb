// Copies a chunk's clusters into columns, slice after slice.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "tracker/backends/module.hpp"
#include "tracker/math/functions.hpp"
#include "tracker/stages/clusters.hpp"

namespace tpctrack::kernels {

/// Those of a range of slices, among some that are sorted by slice.
template <class Part>
std::span<const Part> partsOfSlices(const Part* parts, std::size_t count, int firstSlice, int endSlice) {
  const auto firstOf = [&](std::uint32_t wanted) {
    return std::ranges::lower_bound(parts, parts + count, wanted, {}, &Part::slice);
  };
  return {firstOf(firstSlice), firstOf(endSlice)};
}

/// `knownFlags` are the bits that are kept.
inline void loadBlock(const ClusterColumns& block, unsigned knownFlags, const Clusters<Out>& to, int first) {
  const std::size_t bytes = block.count * sizeof(float);
  std::memcpy(&to.id[first], block.id, bytes);
  std::memcpy(&to.row[first], block.row, bytes);
  std::memcpy(&to.x[first], block.x, bytes);
  std::memcpy(&to.y[first], block.y, bytes);
  std::memcpy(&to.z[first], block.z, bytes);
  std::memcpy(&to.charge[first], block.charge, bytes);
  if (block.flags == nullptr) {
    std::memset(&to.flags[first], kNoReadoutFlags, block.count);
  } else {
    std::transform(block.flags, block.flags + block.count, &to.flags[first],
                   [knownFlags](std::uint8_t flags) { return flags & knownFlags; });
  }
}

inline void loadRun(const PadRun run, const PadScale scale, const Clusters<Out>& to, int first) {
  const Detector& detector = *scale.detector;
  const PadRow& pads = detector.rows[run.row];
  const float side = run.slice < static_cast<std::uint32_t>(detector.slicesPerSide) ? 1 : -1;
  const int middleStep = (pads.pads - 1) * kPadSteps / 2;
  const float cmPerPadStep = side * pads.padWidth / kPadSteps;
  const float padPlane = side * detector.driftLength;
  const auto count = static_cast<int>(run.count);

  float* __restrict y = &to.y[first];
  float* __restrict z = &to.z[first];
  float* __restrict charge = &to.charge[first];
  for (int i = 0; i < count; ++i) {
    const auto time = static_cast<int>(timeStepsAt(run.clusters, i));
    y[i] = toReal(static_cast<int>(padStepsAt(run.clusters, i)) - middleStep) * cmPerPadStep;
    z[i] = fma(toReal(time - scale.originStep), -side * scale.cmPerTimeStep, padPlane);
    charge[i] = toReal(static_cast<int>(chargeAt(run.clusters, i)));
  }

  std::fill_n(&to.row[first], count, static_cast<int>(run.row));
  std::fill_n(&to.x[first], count, pads.x);
  for (int i = 0; detector.rowShape == RowShape::kCircular && i < count; ++i) {
    const SinCos<float> along = sinCos(y[i] / pads.x);
    to.x[first + i] = pads.x * along.cos;
    y[i] = pads.x * along.sin;
  }
  if (run.id == nullptr) {
    std::iota(&to.id[first], &to.id[first + count], run.firstId);
  } else {
    std::memcpy(&to.id[first], run.id, count * sizeof *run.id);
  }
  if (!run.hasFlags) std::memset(&to.flags[first], kNoReadoutFlags, count);
  for (int i = 0; run.hasFlags && i < count; ++i) to.flags[first + i] = readoutFlagsOf(at(run.clusters, i).flags());
}

inline void loadClusters(const TpctrackJob& job, int firstSlice, int endSlice, const Clusters<Out>& to) {
  const std::span blocks = partsOfSlices(job.blocks, job.blockCount, firstSlice, endSlice);
  // The processor's own prefetcher needs longer columns than these to get going.
  constexpr std::uint32_t kFewClusters = 2000;
  for (const ClusterColumns& block : blocks) {
    if (block.count > kFewClusters) continue;
    const auto count = static_cast<int>(block.count);
    for (const std::uint32_t* column : {block.id, block.row}) prefetch(column, count);
    for (const float* column : {block.x, block.y, block.z, block.charge}) prefetch(column, count);
  }
  const int* start = job.constants->layout.sliceStart;
  std::array<int, kSliceCapacity> loaded{};
  const auto placeOf = [&](const auto& part) {
    int& before = loaded.at(part.slice);
    return start[part.slice] - start[firstSlice] + std::exchange(before, before + static_cast<int>(part.count));
  };
  // A time frame's blocks are the clusters that were carried to this window.
  const unsigned knownFlags = kReadoutEdge | kReadoutSplit | (job.task.findsTimes ? kReadoutTakenBefore : 0);
  for (const ClusterColumns& block : blocks) loadBlock(block, knownFlags, to, placeOf(block));
  for (const PadRun& run : partsOfSlices(job.runs, job.runCount, firstSlice, endSlice)) {
    loadRun(run, job.padScale, to, placeOf(run));
  }
}

}  // namespace tpctrack::kernels
