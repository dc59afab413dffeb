// A member's connection to its scheduler: reports go up, and each is answered with orders.
#pragma once

#include <optional>
#include <string>

#include "component/network/delivery.hpp"
#include "component/network/socket.hpp"
#include "component/text/throttle.hpp"
#include "tpctrack/v1/scheduler.pb.h"

namespace tpctrack {

/// A report or an order that is older than this says nothing of the present.
inline constexpr std::chrono::seconds kFreshFor(1);

/// Of this node.
std::string hostName();

class SchedulerLink {
 public:
  SchedulerLink(const std::string& endpoint, const KeyFiles& keys)
      : socket_(endpoint, Attachment::kConnect, Pattern::kAcknowledged, {keys}) {}

  /// The next orders, if any have come. A new refusal is logged.
  std::optional<v1::Orders> receive(Clock::time_point now);
  /// One that finds no connection is dropped, since the next says it all again.
  void send(v1::Report& report, Clock::time_point now);

  /// Whether a report is due. A member with news reports more often, as long as it is answered.
  [[nodiscard]] bool due(Clock::time_point now, bool hasNews) const;
  [[nodiscard]] std::uint64_t nextSerial() const { return serial_ + 1; }
  [[nodiscard]] Clock::time_point lastHeard() const { return lastHeard_; }
  [[nodiscard]] bool fresh(Clock::time_point now) const { return now - lastHeard_ < kFreshFor; }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  [[nodiscard]] const std::string& endpoint() const { return socket_.endpoint(); }
  Socket& socket() { return socket_; }

 private:
  Socket socket_;
  WarningThrottle warnings_;
  std::uint64_t member_ = randomId();
  std::uint64_t serial_ = 0;
  std::uint64_t answered_ = 0;
  Clock::time_point lastSent_;
  Clock::time_point lastHeard_;
  std::string refusal_;
};

}  // namespace tpctrack
