// Tracks events on threads of its own, and gives the results back in the order in which the events went in.
// On a device, a tracker takes a batch: once it is full, or its first event has waited for as long as it may.
// On a CPU it takes the few small events that are there, and waits for none.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "component/daemon/event_tracker.hpp"

namespace tpctrack {

class TrackerPool {
 public:
  /// Starts a tracker for each event in flight. `onReady` is called, on any thread, when take() has something new.
  TrackerPool(const Config& config, std::function<void()> onReady);

  void add(std::unique_ptr<BuiltEvent> event);
  void add(UnreadEvent event);
  /// The message keeps its place among the events.
  void add(Message message);
  /// For the events that are tracked from now on.
  void setDemand(ResultDemand demand) { demand_ = demand; }

  /// The oldest entry, if it is done. Rethrows what its tracker threw.
  std::optional<Result> take();
  /// Returns once take() would give something, or at once if the pool is empty.
  void waitUntilReady();
  /// While many events wait for the trackers, sleeps for some milliseconds, so that the caller then deals with several
  /// results at once: waking threads costs more than a small event's bytes do. False if there was no backlog.
  bool waitOutBacklog();

  /// Whether every tracker has work, with enough behind it. A longer queue would only add latency and cold memory.
  [[nodiscard]] bool saturated() const;
  /// As saturated(), but as soon as every tracker has work, if the events are large.
  [[nodiscard]] bool occupied() const;
  /// Of the entries that were added and not yet taken.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] const Tracker& tracker() const { return trackers_.front().tracker(); }

 private:
  struct Slot {
    ClosedEvent event;
    std::size_t bytes = 0;
    std::uint32_t clusters = 0;
    std::chrono::steady_clock::time_point added;
    bool done = false;
    std::optional<Result> result;
    std::exception_ptr failure;
  };

  void enqueue(ClosedEvent&& event, std::size_t bytes, std::uint32_t clusters, bool inSharedMemory);
  void work(EventTracker& tracker, const std::stop_token& stop);
  // With the mutex held.
  /// False once the thread is to stop.
  bool takeBatch(std::unique_lock<std::mutex>& lock, const std::stop_token& stop, std::vector<Slot*>& batch);
  /// That are worth waiting for.
  [[nodiscard]] std::size_t batchEvents() const;
  [[nodiscard]] BatchLimits limitsOfNextBatch() const;
  [[nodiscard]] bool batchIsFull() const;
  [[nodiscard]] bool hasBacklog() const;
  [[nodiscard]] bool hasReadAhead() const;

  std::function<void()> onReady_;
  DeviceOptions device_;
  std::chrono::steady_clock::duration batchWait_;
  SharedPool sharedResults_;
  std::atomic<ResultDemand> demand_;
  std::deque<EventTracker> trackers_;
  mutable std::mutex mutex_;
  std::condition_variable_any workAdded_;
  std::condition_variable oldestDone_;
  std::condition_variable backlogGone_;
  /// A deque, since workers hold pointers to slots while others come and go.
  std::deque<Slot> slots_;
  std::deque<Slot*> untracked_;
  std::uint64_t untrackedClusters_ = 0;
  std::size_t bytes_ = 0;
  /// Whether the latest event lies in its sender's memory.
  bool borrows_ = false;
  /// Last, so that they stop, after the events that they are tracking, before the rest goes.
  std::vector<std::jthread> workers_;
};

}  // namespace tpctrack
