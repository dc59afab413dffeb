// A ZeroMQ socket that carries the protocol's messages and never blocks.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "component/messages/message.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

enum class Pattern {
  /// ROUTER if bound, DEALER if connected.
  kAcknowledged,
  kPull,
  kPush,
  kPub,
};

enum class Attachment { kBind, kConnect };

/// One connection to a bound socket. A connected socket has only the empty one.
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
  /// std::invalid_argument for one that ZeroMQ does not understand, and std::runtime_error for one that is taken.
  Socket(const std::string& endpoint, Attachment usual, Pattern pattern);
  /// Gives what is still queued a second to leave.
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  std::optional<Incoming> receive();
  /// Shares the body with ZeroMQ rather than copying it.
  SendResult send(const PeerId& peer, const v1::Envelope& envelope, const Bytes& body);

  /// Readable when the socket's state may have changed, and only then: any other call may swallow that signal, so
  /// ask hasInput() last of all before waiting on it.
  [[nodiscard]] int descriptor() const;
  bool hasInput();

  [[nodiscard]] bool bound() const;
  [[nodiscard]] Pattern pattern() const;
  /// With the port filled in, if it was "*".
  [[nodiscard]] const std::string& endpoint() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tpctrack
