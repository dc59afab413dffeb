// For the little that is done between a time frame's windows, where the back end's threads have nothing to do.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace tpctrack {

/// Calls task(i) for each i below `count`, on up to that many threads, the caller's included. What one throws is
/// thrown here.
template <class Task>
void shareTasks(int threads, int count, const Task& task) {
  std::atomic<int> next{0};
  const auto work = [&] {
    for (int i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::future<void>> others;
  for (int i = 1; i < std::min(threads, count); ++i) others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

}  // namespace tpctrack
