// Checks a batch's clusters, shapes each row's grid to the number that it has, and finds each cluster's cell.
#pragma once

#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

struct BeginEvent : Once {
  static TPC_DEVICE void run(Workspace& w, int /*item*/) {
    *w.counts = {};
    w.hits[kNone] = {};
  }
};

/// A block's view of its slice's clusters.
class SliceInput {
 public:
  TPC_INLINE SliceInput(Workspace& w, BlockThread t)
      : w_(w),
        t_(t),
        slice_(w.firstSlice + t.block),
        firstInput_(w.firstHitOf(slice_)),
        endInput_(firstInput_ + w.hitsOf(slice_)),
        firstCell_(w.firstCellOf(slice_)) {}

  /// Also applies the drift conditions. A bad cluster fails the event; until then it is only kept from doing harm.
  TPC_INLINE void check() const {
    const Geometry& geometry = *w_.geometry;
    const int side = slice_ < geometry.sectors ? 0 : 1;
    const float padPlane = side == 0 ? geometry.driftLength : -geometry.driftLength;
    const float stretch = geometry.driftScale[side] - 1;
    const float offset = geometry.zOffset[side];
    const auto rows = static_cast<unsigned>(geometry.rows);
    int* __restrict row = w_.inputRow.data();
    float* __restrict x = w_.inputX.data();
    float* __restrict y = w_.inputY.data();
    float* __restrict z = w_.inputZ.data();
    const float* __restrict charge = w_.inputCharge.data();
    unsigned* __restrict bids = w_.bids.data();
    const auto within = [](float value, float lowest, float highest) {
      return static_cast<int>(value >= lowest) & static_cast<int>(value <= highest);
    };
    int allSound = 1;
    for (int i = firstInput_ + t_.thread; i < endInput_; i += t_.threads) {
      const int sound = static_cast<int>(static_cast<unsigned>(row[i]) < rows) & within(charge[i], 0, __FLT_MAX__) &
                        within(x[i], -TPC_MAX_COORDINATE, TPC_MAX_COORDINATE) &
                        within(y[i], -TPC_MAX_COORDINATE, TPC_MAX_COORDINATE) &
                        within(z[i], -TPC_MAX_COORDINATE, TPC_MAX_COORDINATE);
      allSound &= sound;
      row[i] = (row[i] & -sound) | slice_ << 8;
      z[i] = fma(z[i] - padPlane, stretch, z[i]) + offset;
      bids[i] = 0;
    }
    if (allSound != 0) return;
    eventOr(w_.counts->exceeded, kBadCluster);
    for (int i = firstInput_ + t_.thread; i < endInput_; i += t_.threads) x[i] = y[i] = z[i] = 0;
  }

  /// Clusters mostly come row by row, so a run of them is counted at once.
  TPC_INLINE void countRows(int* rowHits) const {
    const int* tags = w_.inputRow.data();
    // Short runs would cost more in wrong guesses of their ends.
    constexpr int kLongRun = 16;
    if (endInput_ - firstInput_ < kLongRun * w_.geometry->rows) {
      for (int i = firstInput_ + t_.thread; i < endInput_; i += t_.threads) batchAdd(rowHits[rowOfTag(tags[i])], 1);
      return;
    }
    int row = 0;
    int run = 0;
    for (int i = firstInput_ + t_.thread; i < endInput_; i += t_.threads, ++run) {
      if (rowOfTag(tags[i]) == row) continue;
      batchAdd(rowHits[row], run);
      row = rowOfTag(tags[i]);
      run = 0;
    }
    batchAdd(rowHits[row], run);
  }

  TPC_INLINE void shapeGrids(const int* rowHits) const {
    const Geometry& geometry = *w_.geometry;
    const int rows = geometry.rows;
    RowGrid* grids = &w_.grids[slice_ * rows];
    const float* activeHalfWidth = &geometry.activeHalfWidth[slice_ * kRowCapacity];
    const float tanHalfSector = geometry.tanHalfSector;
    for (int row = 0, cell = firstCell_; row < rows; ++row) {
      const float x = geometry.place[row].x;
      const int shape = shapeOfGrid(x * tanHalfSector, rowHits[row]);
      grids[row] = {x, activeHalfWidth[row], cell, shape};
      cell += cellsOfShape(shape);
    }
  }

 protected:
  Workspace& w_;
  BlockThread t_;
  int slice_;
  int firstInput_;
  int endInput_;
  int firstCell_;
};

struct ShapeGrids : OverSlices {
  enum : int { kPhases = 3 };
  struct Shared {
    int rowHits[kRowCapacity];
  };
  struct Private {};

  /// The counters are cleared before any is counted in, and counted in before any is read.
  static TPC_INLINE void phase(int number, Workspace& w, BlockThread t, Shared& shared, Private& /*own*/) {
    const SliceInput slice(w, t);
    if (number == 0) {
      for (int row = t.thread; row < kRowCapacity; row += t.threads) shared.rowHits[row] = 0;
      if (t.block == 0 && t.thread == 0) {
        w.gridHits[kNone] = {};
        w.holeCount = 0;
        w.firstCell = w.firstCellOf(w.firstSlice);
      }
      slice.check();
    } else if (number == 1) {
      slice.countRows(shared.rowHits);
    } else if (t.thread == 0) {
      slice.shapeGrids(shared.rowHits);
    }
  }
};

struct LocateClusters {
  static TPC_DEVICE int bound(const Workspace& w) { return w.batchHits(); }
  static TPC_DEVICE int count(const Workspace& w) { return w.batchHits(); }

  template <class Real>
  static TPC_INLINE void run(Workspace& w, int first) {
    const Int<Real> tag = select(Lanes<Real>::iota() + first < count(w), Lanes<Real>::load(&w.inputRow[first]),
                                 Int<Real>(w.inputRow[first]));
    const GridView<Real> grid(w, sliceOfTag(tag), rowOfTag(tag));
    store(&w.cellOfInput[first], grid.firstCell +
                                     grid.stripAt(grid.inStrips(Lanes<Real>::load(&w.inputY[first]))) * grid.bins +
                                     grid.bin(Lanes<Real>::load(&w.inputZ[first])));
  }
};

}  // namespace tpctrack::kernels
