// For running one kernel alone, on arrays that a test fills by hand.
#pragma once

#include <algorithm>
#include <vector>

#include "tracker/lanes/batch.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// It becomes any view or list of T, and has the margins that views.hpp promises.
template <class T>
class HandMade {
 public:
  /// Empty, for a kernel to write.
  HandMade() = default;
  HandMade(std::initializer_list<T> items) : size_(static_cast<int>(items.size())) {
    std::ranges::copy(items, &(*this)[0]);
  }

  T& operator[](int index) { return memory_[kMargin + index]; }
  [[nodiscard]] std::vector<T> first(int count) { return {&(*this)[0], &(*this)[count]}; }
  /// As a list.
  [[nodiscard]] int size() const { return size_; }

  operator In<T>() { return In<T>(&(*this)[0]); }
  operator Out<T>() { return Out<T>(&(*this)[0]); }
  operator InOut<T>() { return InOut<T>(&(*this)[0]); }
  template <class Items, class Count>
  operator ListView<Items, Count>() {
    return {Items(&(*this)[0]), Count(&size_)};
  }

 private:
  static constexpr int kMargin = 64;
  static constexpr int kCapacity = 1024;

  std::vector<T> memory_ = std::vector<T>(kCapacity + 2 * kMargin);
  int size_ = 0;
};

/// A view of one value.
template <class T>
In<T> in(const T& value) {
  return In<T>(&value);
}

// As the flow's calls of the same names, with one lane.

template <class Kernel>
void runEach(const Kernel& kernel) {
  for (int item = 0; item < kernel.count(); ++item) kernel.run(item);
}

/// It serves for eachCrew too.
template <class Kernel>
void runEachLane(const Kernel& kernel) {
  for (int item = 0; item < kernel.count(); ++item) kernel.template run<float>(item);
}

template <class Kernel>
void runEachRange(const Kernel& kernel) {
  runRange<float>(kernel, 0, kernel.count());
}

}  // namespace tpctrack::kernels
