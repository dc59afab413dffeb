#include "gpu/backends/cpu/key_sorter.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace tpctrack::kernels {

void KeySorter::sort(Key* keys, int* order, int count) {
  items_.clear();
  Key varyingBits = 0;
  int tail = count;
  for (int i = 0; i < count; ++i) {
    if (keys[i] == lastKey()) {
      order[--tail] = i;
    } else {
      items_.push_back({keys[i], i});
      varyingBits |= keys[i] ^ items_.front().key;
    }
  }
  std::reverse(order + tail, order + count);
  std::fill(keys + tail, keys + count, lastKey());

  // Below this, clearing the digits' counters takes longer than comparing.
  constexpr std::size_t kFewItems = 48;
  if (items_.size() < kFewItems) {
    std::ranges::sort(items_, {}, [](const Item& item) { return std::pair(item.key, item.index); });
  } else {
    sortByDigits(varyingBits);
  }
  for (int i = 0; i < tail; ++i) {
    keys[i] = items_[i].key;
    order[i] = items_[i].index;
  }
}

void KeySorter::sortByDigits(Key varyingBits) {
  constexpr Key kDigit = 255;
  spare_.resize(items_.size());
  while (varyingBits != 0) {
    const int shift = std::countr_zero(varyingBits);
    varyingBits &= ~(kDigit << shift);
    std::array<int, kDigit + 1> start{};
    for (const Item& item : items_) ++start[item.key >> shift & kDigit];
    std::exclusive_scan(start.begin(), start.end(), start.begin(), 0);
    for (const Item& item : items_) spare_[start[item.key >> shift & kDigit]++] = item;
    items_.swap(spare_);
  }
}

}  // namespace tpctrack::kernels
