// A ZeroMQ socket that carries the protocol's messages and never blocks.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "component/network/key_files.hpp"
#include "component/protocol/message.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

enum class Pattern {
  /// ROUTER if bound, DEALER if connected.
  kAcknowledged,
  kPull,
  kPush,
  /// XPUB, which hears of subscriptions.
  kPub,
  kSub,
};

enum class Attachment { kBind, kConnect };

/// ZeroMQ's queues count messages, not bytes. They are this short wherever credit does not bound them.
inline constexpr int kShortQueue = 16;

struct SocketOptions {
  KeyFiles keys = {};
  /// A bound socket closes the connection that brings a larger one.
  std::size_t maxFrameBytes = kMaxBodyBytes;
  /// As the list of allowed keys names it.
  std::string purpose = "input";
  /// What kSub subscribes to.
  std::string topic = {};
  /// How many may wait for each of kPub's subscribers.
  int publishedMessages = 0;
  /// A connected socket keeps its queues when the connection ends, and so the last messages of a peer that has exited.
  /// It then takes messages with no peer there, too: see handshakeSucceeded().
  bool keepsQueues = false;
  /// For a socket that binds. ZeroMQ gives each connection to the one of them that has fewest.
  int ioThreads = 1;
  /// For a socket that binds: it binds these too.
  std::vector<std::string> moreEndpoints = {};
  /// Whether what is still queued gets time to leave when the socket closes.
  bool lingers = true;
};

/// For sockets that are sent only receipts.
inline constexpr std::size_t kMaxUpstreamFrameBytes = 16U << 20U;

struct Subscription {
  /// Or else the last subscriber of the prefix has left.
  bool begins = false;
  std::string prefix;
};

/// One connection to a bound socket. A connected socket has only the empty one. On kPub and kSub it is the topic.
using PeerId = std::string;

struct Incoming {
  PeerId peer;
  Message message;
  /// What is wrong with the frames, if anything.
  std::optional<v1::Refusal> fault;
  /// False if the fault leaves no envelope to go by.
  bool identified = true;
};

enum class SendResult {
  kSent,
  /// The peer's queue is full, or a connected socket has no connection: try again later.
  kBlocked,
  /// The bound socket's peer has left.
  kGone,
};

class Socket {
 public:
  /// `endpoint` is ZeroMQ's, after an optional "bind:" or "connect:" that overrides `usual`. Throws
  /// std::invalid_argument for faulty keys, a malformed endpoint or an ipc:// path that holds another kind of file. A
  /// fault that may pass, such as a port that is taken or a name with no address, is a std::runtime_error.
  Socket(const std::string& endpoint, Attachment usual, Pattern pattern, const SocketOptions& options = {});
  /// Gives what is still queued a second to leave.
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  std::optional<Incoming> receive();
  /// For kPub. A frame that is no subscription gives the end of one that matches nothing.
  std::optional<Subscription> receiveSubscription();
  /// Shares the bodies with ZeroMQ rather than copying them.
  SendResult send(const PeerId& peer, const v1::Envelope& envelope, const Bytes& body,
                  std::span<const Bytes> moreBodies = {});
  /// Serialised envelopes that have handles, as the frames of one ZeroMQ message. receive() gives them one by one.
  SendResult sendEnvelopes(const PeerId& peer, std::span<const std::string> envelopes);

  /// Readable when the socket's state may have changed, and only then: any other call may swallow that signal, so
  /// ask hasInput() last of all before waiting on it.
  [[nodiscard]] int descriptor() const;
  /// It also logs failed handshakes, and dials again after one.
  bool hasInput();
  /// For kPush, and a socket that connects: whether a reader is connected, and its queue would take a message.
  [[nodiscard]] bool hasRoom() const;
  /// Why the last handshake of a connected socket failed, if it did.
  [[nodiscard]] const std::optional<std::string>& handshakeFailure() const;
  [[nodiscard]] bool handshakeSucceeded() const;
  /// By all of this program's bound sockets.
  static std::uint64_t refusedConnections();

  [[nodiscard]] bool bound() const;
  [[nodiscard]] Pattern pattern() const;
  /// With the port filled in, if it was "*".
  [[nodiscard]] const std::string& endpoint() const;
  [[nodiscard]] const std::vector<std::string>& moreEndpoints() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack
