// What a relay has taken and its consumer has not yet acknowledged, and who is waiting to hear of it.
#pragma once

#include <map>
#include <memory_resource>
#include <vector>

#include "component/network/receiver.hpp"

namespace tpctrack {

class Ledger {
 public:
  explicit Ledger(Receiver& receiver) : receiver_(receiver) {}

  /// The message's sender hears of it when settle() is called with its key.
  void open(const Incoming& incoming);
  /// For a message that adds nothing: its sender hears along with the others, or at once if they have heard.
  void join(const Incoming& incoming);
  /// Passes the consumer's acknowledgement upstream.
  void settle(const DeliveryKey& key);
  /// For an event that its senders are going to repeat: they hear nothing.
  void cancel(const DeliveryKey& key);
  void cancelAll() {
    while (!entries_.empty()) erase(entries_.begin());
  }

  /// Whether all who sent it would send it again.
  [[nodiscard]] bool isKept(const DeliveryKey& key) const;
  [[nodiscard]] std::size_t events() const { return events_; }
  /// Those of them that some sender would not send again.
  [[nodiscard]] std::size_t unkeptEvents() const { return unkeptEvents_; }

 private:
  struct Entry {
    /// Most events have one sender, which then takes no memory of its own.
    std::optional<PeerId> firstPeer;
    std::vector<PeerId> otherPeers;
    bool unkept = false;
  };
  using Entries = std::pmr::map<DeliveryKey, Entry>;

  static void addPeer(Entry& entry, const PeerId& peer);
  void erase(Entries::iterator entry);

  Receiver& receiver_;
  /// Keeps the entries close together, as each is mostly out of the cache when it is next needed.
  std::pmr::unsynchronized_pool_resource memory_;
  Entries entries_{&memory_};
  std::size_t events_ = 0;
  std::size_t unkeptEvents_ = 0;
};

}  // namespace tpctrack
