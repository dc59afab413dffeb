// A source of a scheduler's farm, which has all the blocks of its events. It tells the scheduler which events it holds,
// sends each to the worker that has its lease, and keeps it until that worker says that a recorder has it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "component/farm/scheduler_link.hpp"
#include "component/network/loop.hpp"
#include "component/network/ready_set.hpp"
#include "component/network/sender.hpp"

namespace tpctrack {

/// It has SenderGroup's functions, with the same meanings.
class FarmSource {
 public:
  /// Once, before all else.
  void join(const std::string& scheduler, const KeyFiles& keys, Loop& loop);

  /// From now on, bodies in shared memory go by their handles to the workers of this node.
  void offerHandles() { handlesHost_ = hostName(); }
  /// For a message that isDelivered().
  void add(const Message& message);
  /// Throws std::runtime_error if the scheduler refuses this source.
  std::vector<DeliveryKey> exchange(Clock::time_point now);
  bool hasInput();

  [[nodiscard]] bool idle() const;
  [[nodiscard]] bool anyIdle() const { return idle(); }
  /// False while it holds as many events as a report should list.
  [[nodiscard]] bool allSent() const;
  [[nodiscard]] bool connected() const { return Clock::now() - lastHeard() < kNoticeableWait; }
  [[nodiscard]] std::size_t heldBytes() const { return heldBytes_; }
  [[nodiscard]] Clock::time_point lastHeard() const { return scheduler_->lastHeard(); }

 private:
  struct Event {
    std::vector<Message> messages;
    /// The serial of the first report that lists it.
    std::uint64_t reported = 0;
    /// Those of the lease under which it was last sent.
    std::uint64_t tenure = 0;
    std::uint32_t setAsideAfter = 0;
  };
  struct Run {
    Message start;
    /// The same without its producers, and endless: all that a worker needs.
    Message sources;
    std::optional<Message> end;
    bool isNamed = false;
    bool isStarted = false;
    std::map<std::uint64_t, Event> events;
    /// Those of the last orders that go one at a time, and the serial that those orders answered.
    std::vector<v1::Lease> suspects;
    std::uint64_t serial = 0;
  };
  struct Link {
    Link(const std::string& input, const KeyFiles& keys)
        : sender(input, Attachment::kConnect, Pattern::kAcknowledged, kNoticeableWait, keys) {}
    Sender sender;
    bool due = true;
  };

  void obey(const v1::Orders& orders);
  void followWorkers(const v1::Orders& orders);
  void sendLeased(Run& run, const v1::Lease& lease);
  void send(Message message, std::uint64_t tenure, std::uint32_t setAsideAfter = 0);
  void release(const DeliveryKey& key);
  void report(Clock::time_point now);

  KeyFiles keys_;
  std::optional<std::string> handlesHost_;
  std::optional<SchedulerLink> scheduler_;
  ReadySet ready_;
  /// By tenure.
  std::map<std::uint64_t, Link> links_;
  std::map<RunId, Run> runs_;
  std::vector<DeliveryKey> acknowledged_;
  WarningThrottle warnings_;
  std::size_t heldBytes_ = 0;
  std::size_t heldEvents_ = 0;
  Clock::time_point nextRound_;
};

}  // namespace tpctrack
