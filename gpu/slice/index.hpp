// Sorts a slice's clusters into its rows' grids by counting. Within a cell they are ranked by value, so the order in
// which they came leaves no trace. A block is a slice.
#pragma once

#include "gpu/slice/grid.hpp"

namespace tpctrack::kernels {

struct BeginEvent {
  static TPC_DEVICE int bound(const Workspace& /*w*/) { return 1; }
  static TPC_DEVICE int count(const Workspace& /*w*/) { return 1; }
  static TPC_DEVICE void run(Workspace& w, int /*item*/) {
    *w.counts = {};
    // Too far from any track to be chosen.
    w.hits[kNone] = {0, 1e6F, 1e6F, 0};
  }
};

class SliceIndexer {
 public:
  struct Shared {
    int rowHits[kRowCapacity];
    int partialSum[kMaxBlockThreads];
    int cells;
  };
  struct Private {
    int firstCell;
    int endCell;
  };

  TPC_INLINE SliceIndexer(Workspace& w, BlockThread t)
      : w_(w),
        t_(t),
        slice_(w.firstSlice + t.block),
        firstInput_(w.sliceStart[slice_] - w.batchStart()),
        endInput_(firstInput_ + w.hitsOf(slice_)),
        firstCell_(kCellsPerHit * w.sliceStart[slice_] + slice_ * (w.geometry->rows + 1)) {}

  /// Also applies the drift conditions. A bad cluster is made harmless, and fails the event.
  TPC_INLINE void countRows(Shared& shared) const {
    const Geometry& geometry = *w_.geometry;
    const int side = slice_ < geometry.sectors ? 0 : 1;
    const float padPlane = side == 0 ? geometry.driftLength : -geometry.driftLength;
    const float stretch = geometry.driftScale[side] - 1;
    const float offset = geometry.zOffset[side];
    const auto rows = static_cast<unsigned>(geometry.rows);
    unsigned* row = w_.inputRow.data();
    float* x = w_.inputX.data();
    float* y = w_.inputY.data();
    float* z = w_.inputZ.data();
    float* charge = w_.inputCharge.data();
    for (int i = firstInput_ + t_.thread; i < endInput_; i += t_.threads) {
      if (!(row[i] < rows && abs(x[i]) <= TPC_MAX_COORDINATE && abs(y[i]) <= TPC_MAX_COORDINATE &&
            abs(z[i]) <= TPC_MAX_COORDINATE && charge[i] >= 0 && charge[i] <= __FLT_MAX__)) {
        eventOr(w_.counts->exceeded, kBadCluster);
        row[i] = 0;
        x[i] = y[i] = z[i] = charge[i] = 0;
      }
      z[i] = fma(z[i] - padPlane, stretch, z[i]) + offset;
      batchAdd(shared.rowHits[row[i]], 1);
    }
  }

  TPC_INLINE void shapeGrids(Shared& shared) const {
    if (t_.thread != 0) return;
    const Geometry& geometry = *w_.geometry;
    const int rows = geometry.rows;
    RowGrid* grids = &w_.grids[slice_ * rows];
    int cells = 0;
    for (int row = 0; row < rows; ++row) {
      const float x = geometry.place[row].x;
      const int shape = shapeOfGrid(x * geometry.tanHalfSector, shared.rowHits[row]);
      grids[row] = {x, geometry.activeHalfWidth[slice_ * kRowCapacity + row], firstCell_ + cells, shape};
      cells += (shape >> 8) * (shape & 255);
    }
    shared.cells = cells;
  }

  TPC_INLINE void clearCells(const Shared& shared) const {
    int* cellStart = &w_.cellStart[firstCell_];
    for (int cell = t_.thread, last = shared.cells; cell <= last; cell += t_.threads) cellStart[cell] = 0;
  }

  /// A cell is counted, and then filled, in the place after its own, which so becomes the next cell's start.
  TPC_INLINE void countCells() const {
    int* cellOfInput = w_.cellOfInput.data();
    int* counters = w_.cellStart.data() + 1;
    const int first = firstInput_ + t_.thread;
    for (int i = first; i < endInput_; i += t_.threads) {
      const GridView<float> grid(w_, slice_, static_cast<int>(w_.inputRow[i]));
      cellOfInput[i] = grid.firstCell + grid.strip(w_.inputY[i]) * grid.bins + grid.bin(w_.inputZ[i]);
    }
    for (int i = first; i < endInput_; i += t_.threads) batchAdd(counters[cellOfInput[i]], 1);
  }

  TPC_INLINE void sumOwnCells(Shared& shared, Private& own) const {
    const int each = (shared.cells + t_.threads - 1) / t_.threads;
    own.firstCell = firstCell_ + 1 + min(t_.thread * each, shared.cells);
    own.endCell = firstCell_ + 1 + min((t_.thread + 1) * each, shared.cells);
    // No thread needs the last one's sum.
    if (t_.thread == t_.threads - 1) return;
    int sum = 0;
    for (int cell = own.firstCell; cell < own.endCell; ++cell) sum += w_.cellStart[cell];
    shared.partialSum[t_.thread] = sum;
  }

  TPC_INLINE void startCells(const Shared& shared, Private own) const {
    int* cellStart = w_.cellStart.data();
    int start = w_.sliceStart[slice_];
    if (t_.thread == 0) cellStart[firstCell_] = start;
    for (int thread = 0; thread < t_.thread; ++thread) start += shared.partialSum[thread];
    for (int cell = own.firstCell; cell < own.endCell; ++cell) {
      const int hits = cellStart[cell];
      cellStart[cell] = start;
      start += hits;
    }
  }

  TPC_INLINE void fillCells() const {
    const int* cellOfInput = w_.cellOfInput.data();
    int* next = w_.cellStart.data() + 1;
    int* inputOfPlace = w_.inputOfPlace.data() - w_.batchStart();
    for (int i = firstInput_ + t_.thread; i < endInput_; i += t_.threads) {
      inputOfPlace[batchAdd(next[cellOfInput[i]], 1)] = i;
      w_.bids[i] = 0;
    }
  }

  TPC_INLINE void rankAndWrite() const {
    const int batchStart = w_.batchStart();
    const int* inputOfPlace = w_.inputOfPlace.data() - batchStart;
    const float* z = w_.inputZ.data();
    for (int place = batchStart + firstInput_ + t_.thread; place < batchStart + endInput_; place += t_.threads) {
      const int i = inputOfPlace[place];
      const int first = w_.cellStart[w_.cellOfInput[i]];
      const int end = w_.cellStart[w_.cellOfInput[i] + 1];
      const int tag = static_cast<int>(w_.inputRow[i]) | slice_ << 8;
      if (end - first > kMaxCellHits) {
        if (place == first) eventOr(w_.counts->exceeded, kLimitGridCell);
        w_.hits[place] = {0, 1e6F, 1e6F, tag + kOneHolder};
        w_.sources[place] = {};
        continue;
      }
      int hit = first;
      for (int other = first; other < end; ++other) {
        const int j = inputOfPlace[other];
        hit += bitsOf(z[j]) < bitsOf(z[i]) ? 1 : 0;
        if (static_cast<int>(bitsOf(z[j]) == bitsOf(z[i])) > static_cast<int>(j == i) && breaksTie(j, i)) ++hit;
      }
      w_.hits[hit] = {w_.inputX[i], w_.inputY[i], z[i], tag};
      w_.sources[hit] = {w_.inputId[i], w_.inputCharge[i]};
    }
  }

 private:
  /// More in one cell is a noise burst, and would take quadratic time to rank.
  enum : int { kMaxCellHits = 256 };

  /// By bits, which tell -0 from 0.
  [[nodiscard]] TPC_INLINE bool breaksTie(int a, int b) const {
    const Buffer<float>* columns[] = {&w_.inputY, &w_.inputX, &w_.inputCharge};
    for (const Buffer<float>* column : columns) {
      if (bitsOf((*column)[a]) != bitsOf((*column)[b])) return bitsOf((*column)[a]) < bitsOf((*column)[b]);
    }
    return w_.inputId[a] != w_.inputId[b] ? w_.inputId[a] < w_.inputId[b] : a < b;
  }

  Workspace& w_;
  BlockThread t_;
  int slice_;
  int firstInput_;
  int endInput_;
  int firstCell_;
};

struct IndexSlice {
  enum : int { kPhases = 9 };
  using Shared = SliceIndexer::Shared;
  using Private = SliceIndexer::Private;

  static TPC_DEVICE int blocks(const Workspace& w) { return w.endSlice - w.firstSlice; }

  /// Each phase reads what other threads wrote in the one before.
  static TPC_INLINE void phase(int number, Workspace& w, BlockThread t, Shared& shared, Private& own) {
    const SliceIndexer slice(w, t);
    switch (number) {
      case 0:
        for (int row = t.thread; row < kRowCapacity; row += t.threads) shared.rowHits[row] = 0;
        return;
      case 1:
        return slice.countRows(shared);
      case 2:
        return slice.shapeGrids(shared);
      case 3:
        return slice.clearCells(shared);
      case 4:
        return slice.countCells();
      case 5:
        return slice.sumOwnCells(shared, own);
      case 6:
        return slice.startCells(shared, own);
      case 7:
        return slice.fillCells();
      default:
        return slice.rankAndWrite();
    }
  }
};

}  // namespace tpctrack::kernels
