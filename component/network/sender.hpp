// The sending half of a hop: it keeps each message until it is acknowledged, and repeats it if the hop is lost.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory_resource>
#include <vector>

#include "component/network/delivery.hpp"
#include "component/network/socket.hpp"
#include "component/network/stripes.hpp"
#include "component/protocol/recent_maps.hpp"
#include "component/text/throttle.hpp"

namespace tpctrack {

/// Whether a sender spreads large messages over several connections, if its receiver takes that.
enum class Striping { kOff, kOn };

/// Everything goes, in order, to the receiver that came first; any others stand by. On kPush, a message
/// counts as acknowledged once ZeroMQ has taken it.
class Sender {
 public:
  /// A receiver that has been silent for `receiverTimeout` gives way to one that stands by.
  Sender(const std::string& endpoint, Attachment usual, Pattern pattern, std::chrono::duration<double> receiverTimeout,
         const KeyFiles& keys = {}, Striping striping = Striping::kOff);
  ~Sender() { retireHeldRegions(); }
  Sender(const Sender&) = delete;
  Sender& operator=(const Sender&) = delete;

  /// For a message that isDelivered(). It leaves in exchange().
  void add(Message message);
  /// For a message that abandonsRun(). It follows the run's events, and later sessions no longer begin with that run.
  void abandonRun(Message notice);
  /// From now on the end of a run leaves only once the events before it are acknowledged.
  void delayEnds() { delaysEnds_ = true; }
  /// From now on, bodies in shared memory go by their handles to any receiver that takes those, even if it does not
  /// ask.
  void offerHandles() { leastHandlePolicy_ = v1::HANDLE_POLICY_ACCEPTED; }
  /// What heartbeats say while it has sent all that it holds.
  void setOutlook(v1::Outlook outlook) { outlook_ = outlook; }
  /// Gives up all that it holds, open runs included. The session goes on.
  void clear();
  /// Reads receipts and sends what credit allows. Gives what has been acknowledged since the last call. Call it at
  /// least as often as heartbeats are due.
  std::vector<DeliveryKey> exchange(Clock::time_point now);

  /// Of the messages that are not yet acknowledged.
  [[nodiscard]] std::size_t heldBytes() const { return heldBytes_; }
  [[nodiscard]] bool idle() const { return held_.empty(); }
  [[nodiscard]] bool allSent() const { return unsent_ == held_.end(); }
  /// Whether a receiver has answered and has not been seen to leave. On kPush, whether a reader takes messages.
  [[nodiscard]] bool connected() const;
  /// Since when the oldest of its messages has been unacknowledged.
  [[nodiscard]] std::optional<Clock::time_point> waitingSince() const;
  /// Whether its receiver is connected, and had said nothing for kNoticeableWait at the last exchange().
  [[nodiscard]] bool receiverSilent() const { return silent_; }
  /// Whether that receiver says that its operator has paused it.
  [[nodiscard]] bool receiverPaused() const { return !peers_.empty() && peers_.front().paused; }
  [[nodiscard]] bool receiverWantsHandles() const { return !peers_.empty() && peers_.front().takesHandles; }
  /// When the last receipt came from the receiver that gets the messages.
  [[nodiscard]] Clock::time_point lastHeard() const {
    return peers_.empty() ? Clock::time_point() : peers_.front().lastHeard;
  }
  /// How often a receiver was lost, or lost a message, so that the unacknowledged were sent again.
  [[nodiscard]] std::uint64_t resends() const { return resends_; }
  Socket& socket() { return socket_; }

 private:
  struct Peer {
    PeerId id;
    std::uint64_t session = randomId();
    std::uint64_t lastSent = 0;
    std::uint64_t lastReceived = 0;
    std::uint64_t sentBytes = 0;
    std::uint64_t creditBytes = 0;
    bool answering = false;
    bool paused = false;
    Clock::time_point lastHeard;
    Clock::time_point nextHeartbeat;
    SentMaps maps = {};
    bool takesHandles = false;
    /// How many a receiver that binds takes.
    std::uint32_t maxConnections = 0;
    /// Those that a receiver that connects has offered, by Envelope::connection.
    std::map<std::uint32_t, PeerId> furtherIds = {};
    /// Of the large messages, for each connection.
    std::vector<std::uint64_t> stripedBytes = {};
    /// Whether a message has gone over a further connection.
    bool isStriped = false;
  };
  struct Held {
    Message message;
    Clock::time_point since;
  };
  using HeldList = std::pmr::list<Held>;

  void readReceipt(const Incoming& incoming, Clock::time_point now);
  void release(const DeliveryKey& key);
  void forget(const DeliveryKey& key);
  void hold(HeldList::iterator before, Message&& message, Clock::time_point since);
  void erase(HeldList::iterator entry);
  /// Those that have been sent, and that no unacknowledged message precedes.
  void retireAbandonments();
  [[nodiscard]] bool hasSendable() const;
  void rewind();
  void retireHeldRegions();
  void drop(std::size_t peer);
  void sendHeld(Clock::time_point now);
  /// Of as many messages as may go together, of which the first unsent one must be one.
  SendResult sendHandles(Peer& peer, Clock::time_point now);
  void sendHeartbeats(Clock::time_point now);
  SendResult send(Peer& peer, Message& message, Clock::time_point now);
  /// False if the message is for the first connection after all.
  bool sendStriped(Peer& peer, Message& message);
  void addConnection(const Incoming& offer);
  void tendFurtherConnections();
  [[nodiscard]] bool lossy() const { return socket_.pattern() != Pattern::kAcknowledged; }

  Socket socket_;
  Striping striping_;
  FurtherConnections further_;
  std::chrono::duration<double> receiverTimeout_;
  WarningThrottle warnings_;
  /// The first gets the messages.
  std::deque<Peer> peers_;
  /// Keeps the entries below close together, as each is mostly out of the cache when it is next needed.
  std::pmr::unsynchronized_pool_resource entries_;
  /// In order; those before `unsent_` have been sent in the present session.
  HeldList held_{&entries_};
  HeldList::iterator unsent_ = held_.end();
  std::pmr::multimap<DeliveryKey, HeldList::iterator> heldByKey_{&entries_};
  std::size_t heldBytes_ = 0;
  /// The acknowledged starts of runs that have not ended. Each new session begins with them.
  std::deque<Message> openRuns_;
  std::vector<DeliveryKey> acknowledged_;
  std::uint64_t resends_ = 0;
  /// The runs of the notices in held_, which nobody acknowledges.
  std::map<RunId, HeldList::iterator> abandonments_;
  bool delaysEnds_ = false;
  v1::HandlePolicy leastHandlePolicy_ = v1::HANDLE_POLICY_WANTED;
  v1::Outlook outlook_ = v1::OUTLOOK_UNSPECIFIED;
  bool silent_ = false;
};

}  // namespace tpctrack
