// Kernels that only the debug mode and injected faults launch.
#pragma once

#include "gpu/device/arena.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

/// Makes a kernel that reads what nothing wrote fail every time: as an int the word is far out of range, and as a
/// float it is NaN.
struct SpoilArea {
  Out<Unit> area;
  In<AreaSize> size;

  [[nodiscard]] TPC_DEVICE int count() const { return size->all; }
  TPC_DEVICE void run(int unit) const {
    constexpr unsigned kWord = 0x7FDEAD00;
    area[unit] = {{kWord, kWord, kWord, kWord}};
  }
};

/// Keeps one thread busy, and then ends by itself, since a shared card cannot be reset. OpenCL has no clock, so it
/// counts steps that each wait for the one before: 1 to 6 ns each, on CPUs and GPUs alike.
struct Stall {
  Out<Unit> area;
  Number millionsOfSteps;

  [[nodiscard]] TPC_DEVICE int count() const { return 1; }
  TPC_DEVICE void run(int /*item*/) const {
    unsigned word = 1;
    for (long step = 1'000'000L * int{millionsOfSteps}; step > 0; --step) word = word * word + 12345;
    area[0].word[0] = word;
  }
};

}  // namespace tpctrack::kernels
