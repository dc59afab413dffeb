// The receiving half of a hop, for any number of senders: it grants credit, notices gaps and carries acknowledgements.
#pragma once

#include <map>
#include <optional>

#include "component/transport/delivery.hpp"
#include "component/transport/socket.hpp"

namespace tpctrack {

class Receiver {
 public:
  Receiver(const std::string& endpoint, Attachment usual, Pattern pattern = Pattern::kAcknowledged);

  /// The next message that is the caller's business, faulty or not. Heartbeats and what follows a gap are not.
  std::optional<Incoming> receive();
  /// Goes out with the next report(). Does nothing for a peer that has left or has no session.
  void acknowledge(const PeerId& peer, const DeliveryKey& key);
  /// Sends the receipts that are due, sharing `freeBytes` of credit among the senders. Call it at least as often as
  /// heartbeats are due, even while not receiving.
  void report(std::size_t freeBytes, Clock::time_point now);

  /// Whether the message's sender keeps it until it is acknowledged.
  [[nodiscard]] bool isKept(const Incoming& incoming) const;
  /// Those with a session.
  [[nodiscard]] std::size_t senders() const;
  Socket& socket() { return socket_; }

 private:
  struct Peer {
    std::uint64_t session = 0;
    std::uint64_t lastReceived = 0;
    std::uint64_t lastSent = 0;
    std::uint64_t receivedBytes = 0;
    std::uint64_t grantedBytes = 0;
    bool broken = false;
    Clock::time_point nextReceipt;
    v1::Receipt receipt;
  };

  /// False if the message follows a gap.
  bool follow(const Incoming& incoming);
  SendResult sendReceipt(const PeerId& id, Peer& peer, std::uint64_t credit, Clock::time_point now);

  Socket socket_;
  std::map<PeerId, Peer> peers_;
};

}  // namespace tpctrack
