// How much credit keeps one sender's link busy, and no more.
#pragma once

#include <algorithm>
#include <optional>

#include "component/network/delivery.hpp"
#include "component/network/socket.hpp"

namespace tpctrack {

/// The window is what ZeroMQ's queue holds, and twice what came in a round trip. Where credit limits the rate, it thus
/// doubles with each round trip; where the receiver does, it is no more than the link has under way.
class CreditWindow {
 public:
  /// `creditBytes` is the running total that a receipt has just given.
  void grant(std::uint64_t creditBytes, Clock::time_point now) {
    if (creditBytes <= highestCredit_) return;
    if (!probe_) probe_ = {highestCredit_, now};
    highestCredit_ = creditBytes;
  }

  /// For a message that needs credit, and that follows `bytesBefore` bytes of its session.
  void receive(const Message& message, std::uint64_t bytesBefore, Clock::time_point now) {
    if (message.isEvent()) usualBytes_ = (31 * usualBytes_ + message.bodyBytes()) / 32;
    // A message that the earlier credit did not allow was sent after the probe's receipt had arrived.
    if (probe_ && bytesBefore >= probe_->earlierCredit) {
      roundTrip_ = std::min(roundTrip_.value_or(kMaxRoundTrip), now - probe_->sent);
      probe_.reset();
    }
    periodBytes_ += message.bodyBytes();
    const Clock::duration period = now - periodStart_;
    if (!roundTrip_ || period < std::max(*roundTrip_, kMinPeriod)) return;
    bytesInRoundTrip_ = static_cast<std::size_t>(static_cast<double>(periodBytes_) * Seconds(*roundTrip_) / period);
    periodStart_ = now;
    periodBytes_ = 0;
  }

  [[nodiscard]] std::size_t bytes() const {
    return std::max(kShortQueue * usualBytes_, kMinBytes) + 2 * bytesInRoundTrip_;
  }
  [[nodiscard]] Clock::duration roundTrip() const { return roundTrip_.value_or(Clock::duration()); }

 private:
  using Seconds = std::chrono::duration<double>;
  struct Probe {
    std::uint64_t earlierCredit = 0;
    Clock::time_point sent;
  };

  /// Enough to keep a link within a farm busy, and little enough to stay in the cache.
  static constexpr std::size_t kMinBytes = 1U << 20U;
  /// A longer wait for an answer is the sender's, not the link's.
  static constexpr Clock::duration kMaxRoundTrip = std::chrono::seconds(1);
  /// Messages are read in bursts, so a rate over less time would say little.
  static constexpr Clock::duration kMinPeriod = std::chrono::milliseconds(10);

  /// A running mean of the events' messages.
  std::size_t usualBytes_ = 0;
  std::uint64_t highestCredit_ = 0;
  std::optional<Probe> probe_;
  /// The shortest of the session: the others include time in queues.
  std::optional<Clock::duration> roundTrip_;
  Clock::time_point periodStart_;
  std::size_t periodBytes_ = 0;
  std::size_t bytesInRoundTrip_ = 0;
};

}  // namespace tpctrack
