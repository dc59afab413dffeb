// Tracks events on threads of its own, and gives the results back in the order in which the events went in.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "component/pipeline/event_tracker.hpp"

namespace tpctrack {

class TrackerPool {
 public:
  /// Starts a tracker for each event in flight. `onReady` is called, on any thread, when take() has something new.
  TrackerPool(const Config& config, std::function<void()> onReady);

  void add(std::unique_ptr<BuiltEvent> event);
  /// The message keeps its place among the events.
  void add(Message message);

  /// The oldest entry, if it is done. Rethrows a back end's failure in its event's place.
  std::optional<Result> take();
  /// Returns once take() would give something, or at once if the pool is empty.
  void waitUntilReady();

  /// Whether every tracker has work, with enough behind it. A longer queue would only add latency and cold memory.
  [[nodiscard]] bool saturated() const;
  /// Of the entries that were added and not yet taken.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] const Tracker& tracker() const { return trackers_.front().tracker(); }

 private:
  struct Slot {
    std::unique_ptr<BuiltEvent> event;
    std::size_t bytes = 0;
    bool done = false;
    std::optional<Result> result;
    std::exception_ptr failure;
  };

  void work(EventTracker& tracker, const std::stop_token& stop);

  std::function<void()> onReady_;
  std::deque<EventTracker> trackers_;
  mutable std::mutex mutex_;
  std::condition_variable_any workAdded_;
  std::condition_variable oldestDone_;
  /// A deque, since workers hold pointers to slots while others come and go.
  std::deque<Slot> slots_;
  std::deque<Slot*> untracked_;
  std::size_t bytes_ = 0;
  /// Last, so that they stop, after the events that they are tracking, before the rest goes.
  std::vector<std::jthread> workers_;
};

}  // namespace tpctrack
