// The receiving half of a hop, for any number of senders: it grants credit, notices gaps and carries acknowledgements.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>

#include "component/network/credit_window.hpp"
#include "component/network/delivery.hpp"
#include "component/network/handles.hpp"
#include "component/network/socket.hpp"
#include "component/network/stripes.hpp"
#include "component/protocol/recent_maps.hpp"
#include "component/protocol/sender_state.hpp"
#include "component/text/throttle.hpp"

namespace tpctrack {

/// Where a sender's messages wait for a busy receiver. Those past ZeroMQ's queue lie in the system's buffers, from
/// which they cost more to read than if they had come just in time, so kAtSender gives only a CreditWindow, and
/// no more than keeps fast links busy.
enum class Backlog { kAnywhere, kAtSender };

class Receiver {
 public:
  Receiver(const std::string& endpoint, Attachment usual, Pattern pattern = Pattern::kAcknowledged,
           const SocketOptions& options = {});

  using Wanted = std::function<bool(const Incoming&)>;

  /// The next message that is the caller's business, faulty or not. Plain heartbeats, sound distortion maps and what
  /// follows a gap are not.
  std::optional<Incoming> receive();
  /// As Socket's two, for all its connections.
  [[nodiscard]] int descriptor() const { return ready_ ? ready_->descriptor() : socket_.descriptor(); }
  bool hasInput();
  /// For the kept message that receive() has just given. It waits, with all that follows it from that sender, and the
  /// sender gets no credit meanwhile. They are dropped if the session ends, since the sender has them.
  void holdBack(Incoming incoming);
  /// A message that waits, is its sender's next, and is wanted.
  std::optional<Incoming> release(const Wanted& wanted);
  [[nodiscard]] bool mayRelease(const Wanted& wanted) const;
  [[nodiscard]] bool holdsBack() const { return !waiting_.empty(); }
  [[nodiscard]] std::size_t heldBackBytes() const;
  /// Makes the sender open a new session, and repeat what is unacknowledged.
  void breakSession(SenderId sender);
  /// Goes out with the next report(). Does nothing for a peer that has left or has no session.
  void acknowledge(const PeerId& peer, const DeliveryKey& key);
  /// Sends the receipts that are due, sharing `freeBytes` of credit among the senders. Call it at least as often as
  /// heartbeats are due, even while not receiving.
  void report(std::size_t freeBytes, Clock::time_point now, Backlog backlog = Backlog::kAnywhere);

  /// From now on, receipts give no credit and say why, or no longer.
  void setPaused(bool paused);
  /// A message with a bad handle is refused, and its sender repeats it in a session that takes none.
  void setHandlePolicy(v1::HandlePolicy policy) { handlePolicy_ = policy; }

  /// From now on, a sender may spread large messages over several connections: one for each of its threads if it binds.
  /// Call it before descriptor().
  void allowStripes();

  /// Whether the message's sender keeps it until it is acknowledged.
  [[nodiscard]] bool isKept(const Incoming& incoming) const;
  /// kSimpleSender if it is not kept.
  [[nodiscard]] SenderId senderOf(const Incoming& incoming) const;
  /// That of the peer's present session; kSimpleSender if it has none, or has left.
  [[nodiscard]] SenderId senderOf(const PeerId& peer) const;
  [[nodiscard]] SenderStates senderStates(Clock::time_point now) const;
  /// Those with a session.
  [[nodiscard]] std::size_t senders() const;
  /// On kSub: whether a publisher has been heard, and how many messages it has sent since then that never came.
  [[nodiscard]] bool subscribed() const { return !published_.empty(); }
  [[nodiscard]] std::uint64_t missed() const { return missed_; }
  Socket& socket() { return socket_; }

 private:
  struct Peer {
    std::uint64_t session = 0;
    std::uint64_t lastReceived = 0;
    std::uint64_t lastSent = 0;
    std::uint64_t receivedBytes = 0;
    CreditWindow window;
    std::uint64_t grantedBytes = 0;
    bool broken = false;
    /// False once a receipt has found no connection.
    bool connected = true;
    Clock::time_point lastHeard;
    /// Since when it has been free to send, and has sent only heartbeats.
    Clock::time_point quietSince;
    v1::Outlook outlook = v1::OUTLOOK_UNSPECIFIED;
    Clock::time_point nextReceipt;
    v1::Receipt receipt;
    ReceivedMaps maps;
    BorrowedRegions regions;
    /// Whether this session has had a bad handle, and whether the one before it had.
    bool hadBadHandle = false;
    bool followsBadHandle = false;
    /// How many a sender that binds takes.
    std::uint32_t maxConnections = 0;
    /// Of the last message that came through a socket, and was large enough to be striped.
    std::size_t largeBytes = 0;
    bool isStriped = false;
    /// Until then it gets one connection, since a message was lost on another. This outlasts the session.
    Clock::time_point unstripedUntil;
  };
  struct Waiting {
    std::list<Incoming> messages;
    std::size_t bytes = 0;
  };

  /// As Socket::receive(), with the messages of each striped session in their order.
  std::optional<Incoming> receiveInOrder();
  /// For a message of a striped session. False if it has to wait, or belongs to none.
  bool isDue(Incoming& incoming);
  void breakStalledStripes();
  /// For a receiver that connects.
  void offerConnections(Clock::time_point now);
  [[nodiscard]] std::size_t maxCreditOf(const Peer& peer) const;
  void dropMessagesOf(const PeerId& id);
  /// False if the message follows a gap. One with a bad handle is left with a fault, and unidentified.
  bool follow(Incoming& incoming);
  void resolveHandles(Incoming& incoming, Peer& peer);
  /// True for a sound map, which it keeps. Any other message gets the map that it names.
  bool takeMap(Incoming& incoming);
  static void listen(Peer& peer, const Message& message, Clock::time_point now);
  void breakSession(const PeerId& id, Peer& peer);
  void countGap(const v1::Envelope& envelope);
  SendResult sendReceipt(const PeerId& id, Peer& peer, std::uint64_t credit, Clock::time_point now);

  Socket socket_;
  std::uint32_t threads_;
  KeyFiles keys_;
  /// Once it allows stripes. Only a receiver that connects opens any, and needs the set.
  std::optional<ReadySet> ready_;
  std::optional<FurtherConnections> further_;
  /// How many of the further connections the sender has been told of, and when it is to be told again.
  std::size_t offered_ = 0;
  Clock::time_point nextOffer_;
  std::map<PeerId, Peer> peers_;
  /// None is empty.
  std::map<PeerId, EarlyMessages> early_;
  /// Of the peers that are held back.
  std::map<PeerId, Waiting> waiting_;
  /// Of all senders without a session.
  ReceivedMaps simpleMaps_;
  WarningThrottle warnings_;
  bool paused_ = false;
  v1::HandlePolicy handlePolicy_ = v1::HANDLE_POLICY_REFUSED;
  std::string topic_;
  /// The last sequence of each publisher's session.
  std::map<std::uint64_t, std::uint64_t> published_;
  std::uint64_t missed_ = 0;
};

}  // namespace tpctrack
