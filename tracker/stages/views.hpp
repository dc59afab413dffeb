// A kernel is a struct whose members say all that it touches:
//
//   struct CleanLinks {
//     InList<int> nodes;            reads
//     Out<int> next;                writes, and needs nothing to be there beforehand
//     InOut<int> isFollower;        changes what an earlier kernel wrote, or what started at 0
//     In<Settings::Seeding> cuts;   settings are read like any other input
//     Number round;                 a small value that the sequence gives
//     ...
//   };
//
// A kernel has no members but these, or structs of them, and no base class. sequence.hpp connects them to arrays; a
// test points them at arrays of its own. A device sizes its grid by the first member, so that is what a kernel runs
// over.
//
// An allocated array has margins that belong to it: 2 * kMaxLanes elements past its end, for whole vectors, and 64
// bytes before its start. So a lane without work may use the element at kNone.
#pragma once

#include "tracker/lanes/crew.hpp"

namespace tpctrack::kernels {

enum class Access : int { kRead, kWrite, kUpdate };

/// Of an array, or of one value.
template <class Element, Access How>
class View {
 public:
  TPC_INLINE explicit View(Element* first) : first_(first) {}
  /// Any view may be passed on for reading.
  template <class Other, Access OtherHow>
  TPC_INLINE View(View<Other, OtherHow> other) : first_(other.data()) {
    static_assert(How == Access::kRead);
  }

  [[nodiscard]] TPC_INLINE Element* data() const { return first_; }
  TPC_INLINE Element& operator[](int index) const { return first_[index]; }
  TPC_INLINE Element* operator->() const { return first_; }
  TPC_INLINE Element& operator*() const { return *first_; }

 private:
  Element* first_;
};

template <class T>
using In = View<const T, Access::kRead>;
template <class T>
using Out = View<T, Access::kWrite>;
template <class T>
using InOut = View<T, Access::kUpdate>;

/// An array, and how many items it holds.
template <class Items, class Count>
struct ListView {
  Items items;
  Count count;

  [[nodiscard]] TPC_INLINE int size() const { return *count; }
  [[nodiscard]] TPC_INLINE auto* data() const { return items.data(); }
  TPC_INLINE auto& operator[](int index) const { return items[index]; }
  /// For prefetching: the item `steps` on from `index`, or the last.
  [[nodiscard]] TPC_INLINE auto& ahead(int index, int steps) const { return items[min(index + steps, *count - 1)]; }
};

template <class T>
using InList = ListView<In<T>, In<int>>;
/// Items are added to it. Where threads append them, they do so in any order, and no result may depend on an item's
/// index.
template <class T>
using OutList = ListView<Out<T>, InOut<int>>;
/// The items change, and their number does not.
template <class T>
using InOutList = ListView<InOut<T>, In<int>>;
/// The items change, and more are appended.
template <class T>
using GrowingList = ListView<InOut<T>, InOut<int>>;

class Number {
 public:
  TPC_INLINE Number(int value) : value_(static_cast<unsigned>(value)) {}
  TPC_INLINE operator int() const { return static_cast<int>(value_); }

 private:
  /// As wide as a view.
  unsigned long value_;
};

/// One thread of a block. A block kernel must give the same result for any number of threads.
struct BlockThread {
  int block;
  int thread;
  int threads;

  [[nodiscard]] TPC_INLINE int crew() const { return thread / Crew::kThreads; }
  [[nodiscard]] TPC_INLINE int crews() const { return threads / Crew::kThreads; }
  [[nodiscard]] TPC_INLINE bool isInLastCrew() const { return crew() == crews() - 1; }
};

enum : int { kMaxBlockThreads = 512 };

/// Of the values that the block's crews below this one left in an earlier phase.
TPC_INLINE int sumBeforeCrew(const int* values, BlockThread t) {
  int sum = 0;
  dealOut(t.crew(), [&](int crew) { sum += values[crew]; });
  return Crew::sum(sum);
}

/// The Shared or Private of a block kernel that keeps nothing between its phases.
struct NoState {};

}  // namespace tpctrack::kernels
