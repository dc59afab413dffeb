// Senders that each get every message, perhaps with a body of its own. It is acknowledged once all have had it so.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

#include "component/network/sender.hpp"

namespace tpctrack {

class SenderGroup {
 public:
  static constexpr std::size_t kMaxSenders = 64;

  /// Takes Sender's arguments. All join before the first message.
  template <class... Arguments>
  Sender& join(Arguments&&... arguments) {
    return senders_.emplace_back(std::forward<Arguments>(arguments)...);
  }

  /// `messageFor(i)` gives the message with the bodies that are for the i-th sender.
  template <class MessageFor>
  void add(const Message& message, MessageFor messageFor) {
    if (senders_.empty()) return unsent_.push_back(keyOf(message));
    for (std::size_t i = 0; i < senders_.size(); ++i) senders_[i].add(messageFor(i));
    if (senders_.size() > 1) awaited_[keyOf(message)] = UINT64_MAX >> (kMaxSenders - senders_.size());
  }

  void abandonRun(const Message& notice) {
    for (Sender& sender : senders_) sender.abandonRun(notice);
  }

  /// As Sender::exchange().
  std::vector<DeliveryKey> exchange(Clock::time_point now) {
    if (senders_.size() == 1) return senders_.front().exchange(now);
    std::vector<DeliveryKey> acknowledged = std::exchange(unsent_, {});
    for (std::size_t i = 0; i < senders_.size(); ++i) {
      for (const DeliveryKey& key : senders_[i].exchange(now)) {
        const auto entry = awaited_.find(key);
        if (entry == awaited_.end() || (entry->second &= ~(std::uint64_t{1} << i)) != 0) continue;
        awaited_.erase(entry);
        acknowledged.push_back(key);
      }
    }
    return acknowledged;
  }

  [[nodiscard]] bool idle() const { return std::ranges::all_of(senders_, &Sender::idle); }
  [[nodiscard]] bool anyIdle() const { return std::ranges::any_of(senders_, &Sender::idle); }
  [[nodiscard]] bool allSent() const { return std::ranges::all_of(senders_, &Sender::allSent); }
  [[nodiscard]] bool connected() const { return std::ranges::all_of(senders_, &Sender::connected); }
  bool hasInput() {
    return std::ranges::any_of(senders_, [](Sender& sender) { return sender.socket().hasInput(); });
  }
  /// A body that senders share counts for each.
  [[nodiscard]] std::size_t heldBytes() const {
    std::size_t bytes = 0;
    for (const Sender& sender : senders_) bytes += sender.heldBytes();
    return bytes;
  }
  /// Of the receiver that has been silent for longest.
  [[nodiscard]] Clock::time_point lastHeard() const {
    return std::ranges::min_element(senders_, {}, &Sender::lastHeard)->lastHeard();
  }
  std::deque<Sender>& senders() { return senders_; }

 private:
  std::deque<Sender> senders_;
  /// A bit for each sender that has yet to have it acknowledged.
  std::map<DeliveryKey, std::uint64_t> awaited_;
  /// Without senders, there is nobody to wait for.
  std::vector<DeliveryKey> unsent_;
};

}  // namespace tpctrack
