// For the little that is done between a time frame's windows, where the back end's threads have nothing to do.
#pragma once

#include <exception>
#include <vector>

#include "tracker/backends/cpu/thread_team.hpp"

namespace tpctrack {

class TaskSharer {
 public:
  /// As in TrackerOptions. Pinned threads take the processors of the back end's, not the one of their caller.
  explicit TaskSharer(int threads = 1, int firstProcessor = -1) : team_(threads, firstProcessor) {}

  /// Calls task(i) for each i below `count`, on the caller's thread too. Of those that throw, the first in order of i
  /// throws here.
  template <class Task>
  void share(int count, const Task& task) {
    const kernels::StandardArithmetic arithmetic;
    std::vector<std::exception_ptr> failures(count);
    team_.share(count, [&](int /*thread*/, int i) {
      try {
        task(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    });
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

 private:
  kernels::ThreadTeam team_;
};

}  // namespace tpctrack
