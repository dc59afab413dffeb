// Copies a batch's blocks into columns, slice after slice.
#pragma once

#include <cstring>
#include <span>

#include "gpu/backends/module.hpp"

namespace tpctrack::kernels {

struct InputColumns {
  unsigned* id;
  int* row;
  float* x;
  float* y;
  float* z;
  float* charge;
};

inline constexpr std::size_t kInputColumns = sizeof(InputColumns) / sizeof(void*);

inline void loadClusters(const TpctrackJob& job, int firstSlice, int endSlice, const InputColumns& to) {
  std::size_t at = 0;
  for (const ClusterColumns& block : std::span(job.blocks, job.blockCount)) {
    if (static_cast<int>(block.slice) < firstSlice || static_cast<int>(block.slice) >= endSlice) continue;
    const std::size_t bytes = block.count * sizeof(float);
    std::memcpy(to.id + at, block.id, bytes);
    std::memcpy(to.row + at, block.row, bytes);
    std::memcpy(to.x + at, block.x, bytes);
    std::memcpy(to.y + at, block.y, bytes);
    std::memcpy(to.z + at, block.z, bytes);
    std::memcpy(to.charge + at, block.charge, bytes);
    at += block.count;
  }
}

}  // namespace tpctrack::kernels
