// Checks a chunk's clusters, shapes each slice's grid to the number that it has, and finds each cluster's cell.
#pragma once

#include "tracker/records/summary.hpp"
#include "tracker/stages/clusters.hpp"
#include "tracker/stages/slice/grid.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// Also applies the drift conditions. A bad cluster fails the event; until then it is only kept from doing harm.
struct LocateClusters {
  In<SliceChunk> chunk;
  In<Geometry> geometry;
  Clusters<InOut> clusters;
  Out<SliceGrid> grids;
  Out<int> cellOfCluster;
  InOut<int> exceeded;

  enum : int { kPhases = 2 };
  using Shared = NoState;
  using Private = NoState;

  [[nodiscard]] TPC_DEVICE int blocks() const { return chunk->slices(); }

  /// The grid is shaped before it is used.
  TPC_INLINE void phase(int number, BlockThread t, Shared& /*shared*/, Private& /*own*/) const {
    const int slice = chunk->firstSlice + t.block;
    if (number == 1) return locate(slice, t);
    if (t.thread == 0) grids[slice] = gridOfSlice(*geometry, *chunk, slice);
  }

 private:
  TPC_INLINE void locate(int slice, BlockThread t) const {
    const GridLanes<float> grid(*geometry, chunk->window, grids.data(), slice);
    const int side = slice < geometry->sectors ? 0 : 1;
    const float padPlane = side == 0 ? geometry->driftLength : -geometry->driftLength;
    const float stretch = geometry->driftScale[side] - 1;
    const float offset = geometry->zOffset[side];
    const float farthestZ = chunk->window.farthestZ;
    const auto rows = static_cast<unsigned>(geometry->rows);
    int* __restrict row = clusters.row.data();
    float* __restrict x = clusters.x.data();
    float* __restrict y = clusters.y.data();
    float* __restrict z = clusters.z.data();
    const float* __restrict charge = clusters.charge.data();
    int* __restrict cell = cellOfCluster.data();
    const auto within = [](float value, float lowest, float highest) {
      return static_cast<int>(value >= lowest) & static_cast<int>(value <= highest);
    };
    const int first = chunk->firstHitOf(slice) + t.thread;
    const int end = chunk->firstHitOf(slice + 1);
    int allSound = 1;
    for (int i = first; i < end; i += t.threads) {
      const int sound = static_cast<int>(static_cast<unsigned>(row[i]) < rows) & within(charge[i], 0, __FLT_MAX__) &
                        within(x[i], -kMaxCoordinate, kMaxCoordinate) & within(y[i], -kMaxCoordinate, kMaxCoordinate) &
                        within(z[i], -farthestZ, farthestZ);
      allSound &= sound;
      z[i] = fma(z[i] - padPlane, stretch, z[i]) + offset;
      cell[i] = grid.cellOf(row[i] & -sound, y[i], z[i]);
    }
    if (allSound != 0) return;
    eventOr(*exceeded, kBadCluster);
    for (int i = first; i < end; i += t.threads) {
      x[i] = y[i] = z[i] = 0;
      row[i] = 0;
      cell[i] = grid.cellOf(0, 0, 0);
    }
  }
};

}  // namespace tpctrack::kernels
