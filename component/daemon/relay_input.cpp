// A relay's input: what it reads, whom it holds back, and the clock that open events time out by.
#include <algorithm>

#include "component/daemon/relay.hpp"

namespace tpctrack {
namespace {

/// A turn of the loop reads no more than this, so that a flood of input delays no result, receipt or scrape.
constexpr int kMaxMessagesInTurn = 256;
constexpr std::size_t kMaxBytesInTurn = 8U << 20U;
/// Between two looks at the senders and at all overdue events, which in every turn would cost more than small events.
constexpr Clock::duration kAdvanceInterval = kTick / 2;

}  // namespace

bool Relay::readInput(Clock::time_point now) {
  const Receiver::Wanted fits = [this](const Incoming& incoming) { return hasRoomFor(incoming); };
  int count = 0;
  // Those that have waited go first, and the socket has a share of its own.
  for (std::size_t bytes = 0; input_.holdsBack() && count < kMaxMessagesInTurn && bytes < kMaxBytesInTurn && hasRoom();
       ++count) {
    const std::optional<Incoming> incoming = input_.release(fits);
    if (!incoming) break;
    bytes += incoming->message.bodyBytes();
    admit(*incoming);
  }
  const std::uint64_t lastByte = counts_.receivedBytes + kMaxBytesInTurn;
  for (const int last = count + kMaxMessagesInTurn; count < last && counts_.receivedBytes < lastByte && hasRoom();
       ++count) {
    std::optional<Incoming> incoming = input_.receive();
    if (!incoming) break;
    counts_.receivedBytes += incoming->message.bodyBytes();
    hasRoomFor(*incoming) ? admit(*incoming) : input_.holdBack(std::move(*incoming));
  }
  if (input_.holdsBack() && hasRoom() && !mayRelease()) engine_->builder().makeRoom(input_.senderStates(now));
  return count > 0;
}

bool Relay::leavesWithSender(const Incoming& incoming) const {
  return state_ == v1::STATE_DRAINING && input_.isKept(incoming) &&
         !(incoming.message.isEvent() && engine_->builder().isOpen(incoming.message.envelope));
}

bool Relay::hasRoomFor(const Incoming& incoming) const {
  return !input_.isKept(incoming) || leavesWithSender(incoming) || engine_->isLeased() ||
         engine_->builder().hasRoomFor(incoming.message, input_.senderOf(incoming));
}

bool Relay::mayRelease() const {
  return input_.holdsBack() && input_.mayRelease([this](const Incoming& incoming) { return hasRoomFor(incoming); });
}

void Relay::admit(const Incoming& incoming) {
  if (leavesWithSender(incoming) || !engine_->takes(incoming)) return;
  if (engine_->accept(incoming, input_.senderOf(incoming)) == Admission::kTaken) {
    ledger_.open(incoming);
  } else if (incoming.message.isDelivered()) {
    ledger_.join(incoming);
  }
}

// A stretch of holding back counts once the input flows again, and no more than a turn may: so the open events of
// simple senders outlast a stalled chain, but not one that is merely busy.
void Relay::countTime(Clock::time_point now, Seconds turn, bool heldBack, bool flowing) {
  if (state_ == v1::STATE_PAUSED) return;
  if (heldBack || input_.holdsBack() || waitsForOutput_) counts_.backPressureSeconds += turn.count();
  (heldBack ? heldFor_ : readFor_) += heldBack ? turn : std::min(turn, kMaxCountedTurn);
  if (flowing && !engine_->isLeased()) {
    engine_->builder().advanceOvertaken(std::min(std::exchange(heldFor_, {}), kMaxCountedTurn));
  }
  if (now < nextAdvance_) return;
  nextAdvance_ = now + kAdvanceInterval;

  SenderStates senders = input_.senderStates(now);
  // While any of those that are held back may go on, none is stuck.
  if (mayRelease()) {
    for (auto& [sender, state] : senders) state = state == SenderState::kHeldBack ? SenderState::kBusy : state;
  }
  withoutSendersFor_ = senders.empty() ? withoutSendersFor_ + readFor_ : Seconds();
  engine_->advance(std::exchange(readFor_, {}), senders);
}

// While it waits for acknowledgements, nothing more comes until the merger closes some event.
v1::Outlook Relay::outlook() const {
  if (state_ == v1::STATE_PAUSED) return v1::OUTLOOK_PAUSED;
  const bool isBuilding = (engine_->builder().openEvents() > 0 || input_.holdsBack()) && hasRoom();
  if (isBuilding || !engine_->idle() || state_ == v1::STATE_DRAINING) {
    return outputFull() ? v1::OUTLOOK_UNSPECIFIED : v1::OUTLOOK_MORE_TO_COME;
  }
  const bool isWithoutSenders = withoutSendersFor_ >= Seconds(config_.daemon.eventTimeoutSeconds) && hasRoom();
  return isWithoutSenders ? v1::OUTLOOK_NO_SENDERS : v1::OUTLOOK_UNSPECIFIED;
}

void Relay::clearOpenEvents() {
  const HandedBack handedBack = engine_->builder().clear(input_.senderStates(Clock::now()));
  for (const auto& [run, event] : handedBack.events) ledger_.cancel({run, DeliveryKey::kEvent, event});
  for (const SenderId sender : handedBack.senders) input_.breakSession(sender);
}

}  // namespace tpctrack
