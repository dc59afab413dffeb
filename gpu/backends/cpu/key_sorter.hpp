// A stable sort of items by key that allocates nothing once it has seen its largest input.
#pragma once

#include <vector>

#include "gpu/pipeline/workspace.hpp"

namespace tpctrack::kernels {

class KeySorter {
 public:
  /// Sorts `keys` in place, and says in `order` which item each came from.
  void sort(Key* keys, int* order, int count);

 private:
  struct Item {
    Key key;
    int index;
  };

  void sortByDigits(Key varyingBits);

  std::vector<Item> items_;
  std::vector<Item> spare_;
};

}  // namespace tpctrack::kernels
