#include "component/farm/scheduler_link.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// It bounds what a busy source costs the scheduler, and is the longest that an event waits to be reported.
constexpr std::chrono::milliseconds kNewsInterval(50);

}  // namespace

std::string hostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

std::optional<v1::Orders> SchedulerLink::receive(Clock::time_point now) {
  while (const std::optional<Incoming> incoming = socket_.receive()) {
    const Bytes& body = incoming->message.body;
    v1::Orders orders;
    if (incoming->fault || incoming->message.topic() != v1::TOPIC_ORDERS ||
        !orders.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
      warnings_.warn(fmt::format("ignored a message from {}; is that a scheduler's input?", endpoint()));
      continue;
    }
    if (!orders.refusal().empty() && orders.refusal() != refusal_) logError("refused: " + orders.refusal());
    refusal_ = orders.refusal();
    answered_ = orders.serial();
    lastHeard_ = now;
    return orders;
  }
  return std::nullopt;
}

void SchedulerLink::send(v1::Report& report, Clock::time_point now) {
  report.set_member(member_);
  report.set_serial(++serial_);
  const Message message = makeMessage(v1::TOPIC_REPORT, {}, report);
  socket_.send({}, message.envelope, message.body);
  lastSent_ = now;
}

bool SchedulerLink::due(Clock::time_point now, bool hasNews) const {
  return now - lastSent_ >= (hasNews && answered_ == serial_ ? kNewsInterval : kHeartbeatInterval);
}

}  // namespace tpctrack
