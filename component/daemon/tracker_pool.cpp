#include "component/daemon/tracker_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "component/protocol/shared_region.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// Small events queue up to this size, so that the trackers do not wait while the feeding thread is busy.
constexpr std::size_t kReadAheadBytes = 4U << 20U;
/// Events that wait for each tracker. They keep it busy until a sleeping feeder has brought more.
constexpr std::size_t kBacklog = 4;
constexpr std::size_t kSentBytesPerCluster = 24;
constexpr std::size_t kHeldBytesPerCluster = 2 * kSentBytesPerCluster;
constexpr std::chrono::milliseconds kMaxBacklogSleep(25);
/// Events in shared memory take the same room wherever they wait, and the feeder's cost is then mostly that of waking
/// with a cold cache. So more of them queue, and it sleeps for longer.
constexpr std::size_t kBorrowedReadAheadBytes = 16U << 20U;
constexpr std::chrono::milliseconds kMaxBorrowedBacklogSleep(100);

}  // namespace

TrackerPool::TrackerPool(const Config& config, std::function<void()> onReady)
    : onReady_(std::move(onReady)),
      device_(config.daemon.device),
      batchWait_(
          std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(config.daemon.batchWaitSeconds))) {
  const auto health =
      std::make_shared<DeviceHealth>([](const std::string& fault) { logError(fault + "; the CPU takes its events"); });
  trackers_.emplace_back(config, 0, health, sharedResults_);
  // The others must not settle for another back end than the first.
  Config same = config;
  same.daemon.backend = tracker().backend();
  for (int i = 1; i < config.daemon.eventsInFlight; ++i) trackers_.emplace_back(same, i, health, sharedResults_);
  for (EventTracker& tracker : trackers_) {
    workers_.emplace_back([this, &tracker](const std::stop_token& stop) { work(tracker, stop); });
  }
}

void TrackerPool::add(std::unique_ptr<BuiltEvent> event) {
  const std::size_t bytes = event->bytes();
  const std::uint32_t clusters = event->summary().clusters();
  enqueue(std::move(event), bytes, clusters, false);
}

void TrackerPool::add(UnreadEvent event) {
  const std::size_t bytes = event.message.heldBytes();
  const auto likelyClusters = static_cast<std::uint32_t>(event.message.bodyBytes() / kSentBytesPerCluster);
  const bool inSharedMemory = isBorrowed(event.message.body);
  enqueue(std::move(event), bytes, likelyClusters, inSharedMemory);
}

void TrackerPool::enqueue(ClosedEvent&& event, std::size_t bytes, std::uint32_t clusters, bool inSharedMemory) {
  std::unique_lock lock(mutex_);
  borrows_ = inSharedMemory;
  Slot& slot = slots_.emplace_back();
  slot.bytes = bytes;
  slot.clusters = clusters;
  slot.added = std::chrono::steady_clock::now();
  slot.event = std::move(event);
  bytes_ += slot.bytes;
  untrackedClusters_ += slot.clusters;
  untracked_.push_back(&slot);
  const bool wakes = untracked_.size() == 1 || batchIsFull();
  lock.unlock();
  if (wakes) workAdded_.notify_one();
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
  std::optional<Result> result;
  if (slots_.empty() || !slots_.front().done) return result;
  result = std::move(slots_.front().result);
  const std::exception_ptr failure = slots_.front().failure;
  bytes_ -= slots_.front().bytes;
  slots_.pop_front();
  if (failure) std::rethrow_exception(failure);
  return result;
}

void TrackerPool::waitUntilReady() {
  std::unique_lock lock(mutex_);
  oldestDone_.wait(lock, [&] { return slots_.empty() || slots_.front().done; });
}

bool TrackerPool::waitOutBacklog() {
  std::unique_lock lock(mutex_);
  if (!hasBacklog()) return false;
  backlogGone_.wait_for(lock, borrows_ ? kMaxBorrowedBacklogSleep : kMaxBacklogSleep, [&] { return !hasBacklog(); });
  return true;
}

std::size_t TrackerPool::batchEvents() const {
  return !tracker().device().empty() && tracker().health().inService() ? device_.batchEvents : 1;
}

/// A CPU waits for no batch. It takes what has queued up, and leaves the other trackers their share of that.
BatchLimits TrackerPool::limitsOfNextBatch() const {
  const BatchLimits most = tracker().batchLimits();
  if (!tracker().device().empty()) return {batchEvents(), most.clusters};
  return {std::min(most.events, (untracked_.size() - 1) / trackers_.size() + 1), most.clusters};
}

bool TrackerPool::batchIsFull() const {
  return untracked_.size() >= batchEvents() || untrackedClusters_ >= static_cast<std::uint64_t>(device_.batchClusters);
}

bool TrackerPool::hasBacklog() const {
  const std::size_t most = tracker().device().empty() ? tracker().batchLimits().events : batchEvents();
  return untracked_.size() > std::max(kBacklog, most) * trackers_.size();
}

/// With batches, a full one must wait, unless results pile up behind a launch that is slow.
bool TrackerPool::hasReadAhead() const {
  const std::size_t batchBytes = kHeldBytesPerCluster * device_.batchClusters;
  return bytes_ > (borrows_ ? kBorrowedReadAheadBytes : kReadAheadBytes) &&
         (batchEvents() == 1 || batchIsFull() || bytes_ > (trackers_.size() + 1) * batchBytes);
}

bool TrackerPool::occupied() const {
  const std::lock_guard lock(mutex_);
  return slots_.size() >= trackers_.size() && hasReadAhead();
}

bool TrackerPool::saturated() const {
  const std::lock_guard lock(mutex_);
  return slots_.size() > trackers_.size() && hasReadAhead();
}

std::size_t TrackerPool::size() const {
  const std::lock_guard lock(mutex_);
  return slots_.size();
}

std::size_t TrackerPool::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

bool TrackerPool::takeBatch(std::unique_lock<std::mutex>& lock, const std::stop_token& stop,
                            std::vector<Slot*>& batch) {
  while (workAdded_.wait(lock, stop, [&] { return !untracked_.empty(); }) && !stop.stop_requested()) {
    // Another thread may take the events meanwhile, so all is looked at again after a wait.
    const auto due = untracked_.front()->added + batchWait_;
    if (!batchIsFull() && std::chrono::steady_clock::now() < due) {
      workAdded_.wait_until(lock, stop, due, [&] { return batchIsFull(); });
      continue;
    }
    batch.clear();
    const BatchLimits limits = limitsOfNextBatch();
    for (std::uint64_t clusters = 0; !untracked_.empty() && batch.size() < limits.events; untracked_.pop_front()) {
      Slot* slot = untracked_.front();
      clusters += slot->clusters;
      if (!batch.empty() && clusters > static_cast<std::uint64_t>(limits.clusters)) break;
      untrackedClusters_ -= slot->clusters;
      batch.push_back(slot);
    }
    return true;
  }
  return false;
}

void TrackerPool::work(EventTracker& tracker, const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "tracker");
  std::vector<Slot*> batch;
  std::unique_lock lock(mutex_);
  while (takeBatch(lock, stop, batch)) {
    const bool backlog = hasBacklog();
    const bool leftSome = !untracked_.empty();
    lock.unlock();
    if (!backlog) backlogGone_.notify_one();
    if (leftSome) workAdded_.notify_one();
    // Until they are marked done, the slots are this thread's alone.
    try {
      std::vector<ClosedEvent> events;
      for (Slot* slot : batch) events.push_back(std::move(slot->event));
      std::vector<Result> results = tracker.track(std::move(events), demand_);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        // An event that was read here was opened only then.
        results[i].opened = std::min(results[i].opened, batch[i]->added);
        batch[i]->result = std::move(results[i]);
      }
    } catch (...) {
      for (Slot* slot : batch) slot->failure = std::current_exception();
    }
    lock.lock();
    for (Slot* slot : batch) {
      bytes_ -= slot->bytes;
      slot->bytes = slot->result ? slot->result->heldBytes() : 0;
      bytes_ += slot->bytes;
      slot->done = true;
    }
    if (batch.front() != &slots_.front()) continue;
    lock.unlock();
    oldestDone_.notify_one();
    onReady_();
    lock.lock();
  }
}

}  // namespace tpctrack
