// Sorts a slice's clusters into its rows' grids by counting. Within a cell they are ranked by value, so the order in
// which they came leaves no trace. A block is a slice.
#pragma once

#include "gpu/slice/locate.hpp"

namespace tpctrack::kernels {

class SliceIndexer : SliceInput {
 public:
  struct Shared {
    int partialSum[kMaxBlockThreads];
  };
  struct Private {
    int firstCell;
    int endCell;
  };

  TPC_INLINE SliceIndexer(Workspace& w, BlockThread t) : SliceInput(w, t), cells_(cellsOfSlice()) {}

  TPC_INLINE void clearCells() const {
    int* cellStart = &w_.cellStart[firstCell_];
    for (int cell = t_.thread; cell <= cells_; cell += t_.threads) cellStart[cell] = 0;
  }

  /// A cell is counted, and then filled, in the place after its own, which so becomes the next cell's start.
  TPC_INLINE void countCells() const {
    const int* cellOfInput = w_.cellOfInput.data();
    int* counters = w_.cellStart.data() + 1;
    for (int i = firstInput_ + t_.thread; i < endInput_; i += t_.threads) batchAdd(counters[cellOfInput[i]], 1);
  }

  TPC_INLINE void sumOwnCells(Shared& shared, Private& own) const {
    const int each = (cells_ + t_.threads - 1) / t_.threads;
    own.firstCell = firstCell_ + 1 + min(t_.thread * each, cells_);
    own.endCell = firstCell_ + 1 + min((t_.thread + 1) * each, cells_);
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
      const int tag = w_.inputRow[i];
      if (end - first > kMaxCellHits) {
        if (place == first) eventOr(w_.counts->exceeded, kLimitGridCell);
        w_.hits[place] = {0, 1e6F, 1e6F, tag + kOneHolder};
        w_.sources[place] = {};
        continue;
      }
      // Few cells hold more than three hits, so that many are always compared: a loop of any length would mispredict.
      int hit = first;
      int equals = 0;
      const auto compare = [&](int other, int counts) {
        const int its = bitsOf(z[inputOfPlace[other]]);
        hit += static_cast<int>(its < bitsOf(z[i])) & counts;
        equals += static_cast<int>(its == bitsOf(z[i])) & counts;
      };
      compare(first, 1);
      compare(min(first + 1, end - 1), static_cast<int>(first + 1 < end));
      compare(min(first + 2, end - 1), static_cast<int>(first + 2 < end));
      for (int other = first + 3; other < end; ++other) compare(other, 1);
      for (int other = first; equals > 1 && other < end; ++other) {
        const int j = inputOfPlace[other];
        if (j != i && bitsOf(z[j]) == bitsOf(z[i]) && breaksTie(j, i)) ++hit;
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

  [[nodiscard]] TPC_INLINE int cellsOfSlice() const {
    const RowGrid& last = w_.grids[(slice_ + 1) * w_.geometry->rows - 1];
    return last.firstCell + cellsOfShape(last.shape) - firstCell_;
  }

  int cells_;
};

struct FillGrids : OverSlices {
  enum : int { kPhases = 6 };
  using Shared = SliceIndexer::Shared;
  using Private = SliceIndexer::Private;

  /// Each phase reads what other threads wrote in the one before.
  static TPC_INLINE void phase(int number, Workspace& w, BlockThread t, Shared& shared, Private& own) {
    const SliceIndexer slice(w, t);
    switch (number) {
      case 0:
        return slice.clearCells();
      case 1:
        return slice.countCells();
      case 2:
        return slice.sumOwnCells(shared, own);
      case 3:
        return slice.startCells(shared, own);
      case 4:
        return slice.fillCells();
      default:
        return slice.rankAndWrite();
    }
  }
};

}  // namespace tpctrack::kernels
