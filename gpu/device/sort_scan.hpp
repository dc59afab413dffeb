// A device's sort and scan, as kernels like any other. Their counts stay on the device.
//
// The sort first sets aside the items that are dropped, which are often most. It then merges runs by rank: each item
// has a thread, which counts the items that belong before its own in the runs beside it. Level 0 makes runs of 64 from
// single items, and each later level joins 16 runs.
#pragma once

#include "tracker/lanes/bit_field.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

TPC_INLINE int runAfterLevel(int level) { return level < 0 ? 1 : 64 << (4 * level); }

TPC_INLINE int levelsToSort(int count) {
  int levels = 1;
  while (runAfterLevel(levels - 1) < count) ++levels;
  return levels;
}

struct alignas(16) KeyedItem {
  Key key;
  int item;

  [[nodiscard]] TPC_INLINE bool isBefore(const KeyedItem& other) const {
    return key < other.key || (key == other.key && item < other.item);
  }
};

/// One item more than the list has writes its length, which may be 0.
template <class Kernel>
struct WriteKeys {
  /// In no order.
  OutList<KeyedItem> kept;
  /// It gets the items that are dropped, from its end backward.
  Out<int> order;
  InOut<int> dropped;
  Out<int> itemCount;
  Kernel items;

  [[nodiscard]] TPC_DEVICE int count() const { return items.count() + 1; }

  TPC_DEVICE void run(int item) const {
    const int length = items.count();
    if (item == length) {
      *itemCount = length;
    } else if (const Key key = items.key(item); key != lastKey()) {
      kept[eventAdd(*kept.count, 1)] = {key, item};
    } else {
      order[length - 1 - eventAdd(*dropped, 1)] = item;
    }
  }
};

struct MergeRuns {
  /// Levels read these two by turns, and write the other.
  InOutList<KeyedItem> even;
  Out<KeyedItem> odd;
  /// The last level writes these instead.
  Out<Key> keys;
  Out<int> order;
  Number level;

  [[nodiscard]] TPC_DEVICE int count() const { return level < levelsToSort(even.size()) ? even.size() : 0; }

  TPC_DEVICE void run(int place) const {
    const KeyedItem* from = level % 2 == 0 ? even.data() : odd.data();
    const KeyedItem own = from[place];
    const int rank = rankOf(from, own, place);
    if (level + 1 < levelsToSort(even.size())) {
      (level % 2 == 0 ? odd.data() : even.data())[rank] = own;
    } else {
      keys[rank] = own.key;
      order[rank] = own.item;
    }
  }

 private:
  /// Several runs are searched side by side, so that their loads are under way together.
  [[nodiscard]] TPC_INLINE int rankOf(const KeyedItem* from, KeyedItem own, int place) const {
    constexpr int kAtOnce = 8;
    const int first = place & -runAfterLevel(level);
    const int end = min(first + runAfterLevel(level), even.size());
    const int length = runAfterLevel(level - 1);
    int rank = first;
    for (int start = first; start < end; start += kAtOnce * length) {
      int before[kAtOnce] = {};
      // The last step is taken twice, since all of a run may lie before.
      for (int steps = length; steps > 0; steps /= 2) {
        const int step = (steps + 1) / 2;
        TPC_UNROLL
        for (int run = 0; run < kAtOnce; ++run) {
          const int probe = start + run * length + before[run] + step - 1;
          const KeyedItem other = from[probe < end ? probe : place];
          before[run] += other.isBefore(own) ? step : 0;
        }
      }
      TPC_UNROLL
      for (const int count : before) rank += count;
    }
    return rank;
  }
};

template <class Kernel>
struct WriteAmounts {
  Out<int> amounts;
  Out<int> itemCount;
  Kernel items;

  [[nodiscard]] TPC_DEVICE int count() const { return items.count() + 1; }

  TPC_DEVICE void run(int item) const {
    const int length = items.count();
    if (item == length) *itemCount = length;
    amounts[item] = item < length ? items.amount(item) : 0;
  }
};

/// A scan gives a crew to each tile of this many amounts.
enum : int { kTileAmounts = 256 };

struct SumTiles {
  In<int> amounts;
  In<int> itemCount;
  Out<int> tileSums;

  /// No tile needs the last one's sum.
  [[nodiscard]] TPC_DEVICE int count() const { return *itemCount / kTileAmounts; }

  template <class Real>
  TPC_DEVICE void run(int tile) const {
    int sum = 0;
    dealOut(kTileAmounts, [&](int i) { sum += amounts[tile * kTileAmounts + i]; });
    sum = Crew::sum(sum);
    if (leadsCrew()) tileSums[tile] = sum;
  }
};

struct ScanTiles {
  /// They hold the amounts at first.
  InOut<int> sums;
  In<int> itemCount;
  In<int> tileSums;

  [[nodiscard]] TPC_DEVICE int count() const { return *itemCount / kTileAmounts + 1; }

  template <class Real>
  TPC_DEVICE void run(int tile) const {
    int sum = 0;
    dealOut(tile, [&](int before) { sum += tileSums[before]; });
    sum = Crew::sum(sum);
    const int end = min((tile + 1) * kTileAmounts, *itemCount + 1);
    for (int first = tile * kTileAmounts; first < end; first += Crew::kThreads) {
      const int item = first + Crew::thread();
      const int amount = item < end ? sums[item] : 0;
      const int before = sum + Crew::sumBefore(amount);
      if (item < end) sums[item] = before;
      sum = Crew::of(Crew::kThreads - 1, before + amount);
    }
  }
};

}  // namespace tpctrack::kernels
