#include "component/network/stripes.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "component/network/loop.hpp"

namespace tpctrack {
namespace {

/// Below this, a message costs its threads more in waking than in bytes.
constexpr std::size_t kMinStripedBytes = 1U << 20U;
/// The largest takes that long at 200 Mbit/s. A slower link gains nothing by several threads.
constexpr std::size_t kMaxStripedBytes = 128U << 20U;
constexpr std::chrono::seconds kMaxWait(5);

}  // namespace

bool mayStripe(const Message& message) {
  return message.isEvent() && message.bodyBytes() >= kMinStripedBytes && message.bodyBytes() <= kMaxStripedBytes;
}

// ZeroMQ may give connections that come at the same moment to the same thread.
void FurtherConnections::grow(std::uint32_t connections) {
  if (1 + sockets_.size() >= std::min(connections, kMaxConnections)) return;
  if ((!sockets_.empty() && !sockets_.back().hasRoom()) || Clock::now() < nextAttempt_) return;
  try {
    const Socket& socket = sockets_.emplace_back(endpoint_, Attachment::kConnect, Pattern::kAcknowledged,
                                                 SocketOptions{.keys = keys_, .lingers = false});
    if (ready_ != nullptr) ready_->add(socket.descriptor());
  } catch (const std::exception&) {
    // Descriptors have run short, or the keys' files have gone. The connections that are there carry everything.
    nextAttempt_ = Clock::now() + kMaxWait;
  }
}

std::optional<Incoming> FurtherConnections::receive() {
  for (Socket& socket : sockets_) {
    if (std::optional<Incoming> incoming = socket.receive()) return incoming;
  }
  return std::nullopt;
}

bool FurtherConnections::hasInput() {
  // Each is asked, since that clears its descriptor.
  bool any = false;
  for (Socket& socket : sockets_) any = socket.hasInput() || any;
  return any;
}

void EarlyMessages::add(Incoming incoming) {
  bytes_ += incoming.message.heldBytes();
  largest_ = std::max(largest_, incoming.message.heldBytes());
  const std::uint64_t sequence = incoming.message.envelope.sequence();
  messages_.emplace(sequence, std::move(incoming));
}

Incoming EarlyMessages::takeFirst() {
  Incoming incoming = std::move(messages_.extract(messages_.begin()).mapped());
  bytes_ -= incoming.message.heldBytes();
  waited_ = {};
  return incoming;
}

bool EarlyMessages::hasWaitedTooLong(Clock::time_point now) {
  // After a longer gap this process was stopped, starved or not reading, which is no fault of the link.
  waited_ += std::min<Clock::duration>(now - std::exchange(lastLook_, now), 4 * kTick);
  return waited_ > kMaxWait;
}

}  // namespace tpctrack
