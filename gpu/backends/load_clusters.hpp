// Copies a batch's blocks into columns, slice after slice.
#pragma once

#include <algorithm>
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

inline void loadClusters(const TpctrackJob& job, int firstSlice, int endSlice, const InputColumns& to) {
  std::size_t at = 0;
  for (const ClusterColumns& block : std::span(job.blocks, job.blockCount)) {
    if (static_cast<int>(block.slice) < firstSlice || static_cast<int>(block.slice) >= endSlice) continue;
    std::copy_n(block.id, block.count, to.id + at);
    std::copy_n(block.row, block.count, to.row + at);
    std::copy_n(block.x, block.count, to.x + at);
    std::copy_n(block.y, block.count, to.y + at);
    std::copy_n(block.z, block.count, to.z + at);
    std::copy_n(block.charge, block.count, to.charge + at);
    at += block.count;
  }
}

}  // namespace tpctrack::kernels
