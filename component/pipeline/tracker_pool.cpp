#include "component/pipeline/tracker_pool.hpp"

#include <pthread.h>

#include <utility>

namespace tpctrack {
namespace {

/// Small events queue up to this size, so that the trackers do not wait while the feeding thread is busy.
constexpr std::size_t kReadAheadBytes = 4U << 20U;
/// Events that wait for each tracker. They keep it busy until a sleeping feeder has brought more.
constexpr std::size_t kBacklog = 4;
constexpr std::chrono::milliseconds kMaxBacklogSleep(25);

}  // namespace

TrackerPool::TrackerPool(const Config& config, std::function<void()> onReady) : onReady_(std::move(onReady)) {
  for (int i = 0; i < config.daemon.eventsInFlight; ++i) trackers_.emplace_back(config, i);
  for (EventTracker& tracker : trackers_) {
    workers_.emplace_back([this, &tracker](const std::stop_token& stop) { work(tracker, stop); });
  }
}

void TrackerPool::add(std::unique_ptr<BuiltEvent> event) {
  {
    const std::lock_guard lock(mutex_);
    Slot& slot = slots_.emplace_back();
    slot.bytes = event->bytes();
    slot.event = std::move(event);
    bytes_ += slot.bytes;
    untracked_.push_back(&slot);
  }
  workAdded_.notify_one();
}

void TrackerPool::add(Message message) {
  {
    const std::lock_guard lock(mutex_);
    Slot& slot = slots_.emplace_back();
    slot.bytes = message.heldBytes();
    slot.result.emplace().message = std::move(message);
    slot.done = true;
    bytes_ += slot.bytes;
  }
  onReady_();
}

std::optional<Result> TrackerPool::take() {
  const std::lock_guard lock(mutex_);
  if (slots_.empty() || !slots_.front().done) return std::nullopt;
  Slot slot = std::move(slots_.front());
  slots_.pop_front();
  bytes_ -= slot.bytes;
  if (slot.failure) std::rethrow_exception(slot.failure);
  return std::move(slot.result);
}

void TrackerPool::waitUntilReady() {
  std::unique_lock lock(mutex_);
  oldestDone_.wait(lock, [&] { return slots_.empty() || slots_.front().done; });
}

bool TrackerPool::waitOutBacklog() {
  std::unique_lock lock(mutex_);
  if (!hasBacklog()) return false;
  backlogGone_.wait_for(lock, kMaxBacklogSleep, [&] { return !hasBacklog(); });
  return true;
}

bool TrackerPool::hasBacklog() const { return untracked_.size() > kBacklog * trackers_.size(); }

bool TrackerPool::occupied() const {
  const std::lock_guard lock(mutex_);
  return slots_.size() >= trackers_.size() && bytes_ > kReadAheadBytes;
}

bool TrackerPool::saturated() const {
  const std::lock_guard lock(mutex_);
  return slots_.size() > trackers_.size() && bytes_ > kReadAheadBytes;
}

std::size_t TrackerPool::size() const {
  const std::lock_guard lock(mutex_);
  return slots_.size();
}

std::size_t TrackerPool::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

void TrackerPool::work(EventTracker& tracker, const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "tracker");
  std::unique_lock lock(mutex_);
  while (workAdded_.wait(lock, stop, [&] { return !untracked_.empty(); }) && !stop.stop_requested()) {
    Slot& slot = *untracked_.front();
    untracked_.pop_front();
    const bool backlog = hasBacklog();
    lock.unlock();
    if (!backlog) backlogGone_.notify_one();
    // Until it is marked done, the slot is this thread's alone.
    try {
      slot.result = tracker.track(std::move(slot.event));
    } catch (...) {
      slot.failure = std::current_exception();
    }
    lock.lock();
    bytes_ -= slot.bytes;
    slot.bytes = slot.result ? slot.result->message.heldBytes() : 0;
    bytes_ += slot.bytes;
    slot.done = true;
    if (&slot != &slots_.front()) continue;
    lock.unlock();
    oldestDone_.notify_one();
    onReady_();
    lock.lock();
  }
}

}  // namespace tpctrack
