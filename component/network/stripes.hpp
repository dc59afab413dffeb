// A session's large messages over several connections. ZeroMQ gives a connection to one thread, so only then can
// several threads share the bytes of one sender.
//
//   connection 1:  1  2     5  6        The end that binds says how many it takes, and the other end opens them.
//   connection 2:        3        7     Receipts and small messages stay on the first.
//   connection 3:           4        8  The receiver puts all back in the order of their sequence numbers.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "component/network/delivery.hpp"
#include "component/network/ready_set.hpp"
#include "component/network/socket.hpp"

namespace tpctrack {

/// Envelope::connection counts from this one.
inline constexpr std::uint32_t kFirstConnection = 1;
inline constexpr std::uint32_t kMaxConnections = 16;

/// Whether the message's bodies are worth another connection, and do not keep later messages waiting for long.
bool mayStripe(const Message& message);

/// Those after the first, at the end that connects. They last for one session.
class FurtherConnections {
 public:
  /// `ready`, if there is one, watches them.
  FurtherConnections(const Socket& first, const KeyFiles& keys, ReadySet* ready = nullptr)
      : endpoint_(first.endpoint()), keys_(keys), ready_(ready) {}

  /// Opens the next, if they and the first are fewer than `connections` and the last is connected.
  void grow(std::uint32_t connections);
  void close() { sockets_.clear(); }
  std::optional<Incoming> receive();
  /// As Socket::hasInput().
  bool hasInput();
  std::deque<Socket>& sockets() { return sockets_; }

 private:
  std::string endpoint_;
  KeyFiles keys_;
  ReadySet* ready_;
  Clock::time_point nextAttempt_;
  std::deque<Socket> sockets_;
};

/// The messages of one session that have overtaken an earlier one.
class EarlyMessages {
 public:
  void add(Incoming incoming);
  [[nodiscard]] bool has(std::uint64_t sequence) const { return !empty() && messages_.begin()->first <= sequence; }
  Incoming takeFirst();
  /// For when all that has come has been read. True once the earlier message must be taken for lost.
  bool hasWaitedTooLong(Clock::time_point now);

  [[nodiscard]] bool empty() const { return messages_.empty(); }
  /// Without the largest, since credit lets a message of any size start.
  [[nodiscard]] std::size_t creditedBytes() const { return bytes_ - std::min(bytes_, largest_); }

 private:
  /// By their sequence numbers.
  std::multimap<std::uint64_t, Incoming> messages_;
  std::size_t bytes_ = 0;
  std::size_t largest_ = 0;
  Clock::duration waited_{};
  Clock::time_point lastLook_ = Clock::now();
};

}  // namespace tpctrack
