#include "component/network/receiver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "component/protocol/refusal.hpp"

namespace tpctrack {
namespace {

constexpr std::size_t kMaxPublishers = 1024;
/// Enough to keep a fast link busy. More would only lie unread in ZeroMQ's heap, which results cannot use afterwards.
constexpr std::size_t kMaxCreditBytes = 32U << 20U;
/// A striped session gets a message for each connection, up to this.
constexpr std::size_t kMaxStripedCreditBytes = 96U << 20U;
/// More senders than this for each thread share the threads well enough with one connection each.
constexpr std::size_t kMaxStripedSendersOfThread = 4;
/// A link that is too slow for stripes then repeats its messages seldom.
constexpr std::chrono::minutes kUnstripedTime(10);
/// A sender that has been quiet for about a heartbeat's interval has nothing to send.
constexpr Clock::duration kIdleAfter = kHeartbeatInterval * 4 / 5;
/// After a longer gap its process was stopped, and its first heartbeat may go before messages that it holds.
constexpr Clock::duration kSilentAfter = 4 * kHeartbeatInterval;

/// Twice the most credit, so only a sender that ignores credit, or a flood of tiny messages, meets it.
std::size_t maxWaitingBytes(bool isStriped) { return 2 * (isStriped ? kMaxStripedCreditBytes : kMaxCreditBytes); }

}  // namespace

Receiver::Receiver(const std::string& endpoint, Attachment usual, Pattern pattern, const SocketOptions& options)
    : socket_(endpoint, usual, pattern, options),
      threads_(std::min<std::uint32_t>(options.ioThreads, kMaxConnections)),
      keys_(options.keys),
      topic_(options.topic) {
  // A bound sender learns of this receiver from its receipts.
  if (!socket_.bound() && pattern == Pattern::kAcknowledged) peers_.try_emplace(PeerId());
}

std::optional<Incoming> Receiver::receive() {
  while (std::optional<Incoming> incoming = receiveInOrder()) {
    if (socket_.pattern() == Pattern::kSub) {
      // ZeroMQ also passes topics that merely begin with this one.
      if (incoming->peer != topic_) continue;
      if (incoming->identified) countGap(incoming->message.envelope);
    }
    if (isKept(*incoming) && !follow(*incoming)) continue;
    incoming->message.envelope.clear_connection();
    if (!incoming->message.envelope.handles().empty()) {
      incoming->message.envelope.clear_handles();
      if (!incoming->fault) {
        incoming->fault = makeRefusal(v1::REFUSAL_REASON_UNSUPPORTED,
                                      "handles need a session, in which the sender learns when its memory is free");
      }
    }
    if (takeMap(*incoming)) continue;
    const Message& message = incoming->message;
    if (!incoming->fault && message.topic() == v1::TOPIC_HEARTBEAT && !message.abandonsRun()) continue;
    if (!isKept(*incoming) || !waiting_.contains(incoming->peer)) return incoming;
    holdBack(std::move(*incoming));
  }
  return std::nullopt;
}

bool Receiver::hasInput() {
  const bool hasFurther = further_ && further_->hasInput();
  const auto hasNext = [&](const auto& entry) { return entry.second.has(peers_.at(entry.first).lastReceived + 1); };
  return socket_.hasInput() || hasFurther || std::ranges::any_of(early_, hasNext);
}

void Receiver::allowStripes() {
  if (socket_.pattern() != Pattern::kAcknowledged) return;
  if (!socket_.bound()) ready_.emplace().add(socket_.descriptor());
  further_.emplace(socket_, keys_, ready_ ? &*ready_ : nullptr);
}

std::optional<Incoming> Receiver::receiveInOrder() {
  for (auto entry = early_.begin(); entry != early_.end(); ++entry) {
    if (!entry->second.has(peers_.at(entry->first).lastReceived + 1)) continue;
    Incoming incoming = entry->second.takeFirst();
    if (entry->second.empty()) early_.erase(entry);
    return incoming;
  }
  while (true) {
    std::optional<Incoming> incoming = socket_.receive();
    const bool isFurther = !incoming && further_;
    if (isFurther) incoming = further_->receive();
    if (!incoming) {
      if (!early_.empty()) breakStalledStripes();
      return incoming;
    }
    const bool isStriped = further_ && isKept(*incoming) && incoming->message.envelope.connection() != 0;
    if (isStriped ? isDue(*incoming) : !isFurther) return incoming;
  }
}

bool Receiver::isDue(Incoming& incoming) {
  const v1::Envelope& envelope = incoming.message.envelope;
  const bool isFurther = envelope.connection() != kFirstConnection;
  const auto hasSession = [&](const auto& entry) { return entry.second.session == envelope.session(); };
  const auto entry = isFurther ? std::ranges::find_if(peers_, hasSession) : peers_.find(incoming.peer);
  // A further connection may still bring what belongs to a session that is over.
  if (entry == peers_.end() || !hasSession(*entry) || entry->second.broken) return !isFurther;
  auto& [id, peer] = *entry;
  incoming.peer = id;
  peer.isStriped = true;
  if (envelope.sequence() <= peer.lastReceived + 1) return true;
  EarlyMessages& early = early_[id];
  early.add(std::move(incoming));
  if (early.creditedBytes() > maxWaitingBytes(/*isStriped=*/true)) breakSession(id, peer);
  return false;
}

// Only the first connection has heartbeats, so a loss on another shows as a gap that stays.
void Receiver::breakStalledStripes() {
  const Clock::time_point now = Clock::now();
  for (auto next = early_.begin(); next != early_.end();) {
    const auto early = next++;
    if (!early->second.hasWaitedTooLong(now)) continue;
    warnings_.warn(
        fmt::format("a message has not come over a further connection of {}; its sender repeats it, and "
                    "keeps to one connection for {} minutes",
                    socket_.endpoint(), kUnstripedTime.count()));
    auto& [id, peer] = *peers_.find(early->first);
    peer.unstripedUntil = now + kUnstripedTime;
    breakSession(id, peer);
  }
}

void Receiver::offerConnections(Clock::time_point now) {
  const Peer& peer = peers_.begin()->second;
  if (!peer.connected || peer.largeBytes == 0 || now < peer.unstripedUntil) {
    offered_ = 0;
    return further_->close();
  }
  further_->grow(peer.maxConnections);
  // One that has been cut and has connected again is another to the sender.
  if (now >= nextOffer_) {
    nextOffer_ = now + kHeartbeatInterval;
    offered_ = 0;
  }
  for (; offered_ < further_->sockets().size(); ++offered_) {
    Message offer = makeMessage(v1::TOPIC_RECEIPT, {}, v1::Receipt());
    offer.envelope.set_session(peer.session);
    offer.envelope.set_sequence(1);
    offer.envelope.set_connection(kFirstConnection + 1 + static_cast<std::uint32_t>(offered_));
    if (further_->sockets()[offered_].send({}, offer.envelope, offer.body) != SendResult::kSent) return;
  }
}

// With less than a message for each connection, their threads would take turns.
std::size_t Receiver::maxCreditOf(const Peer& peer) const {
  if (!peer.isStriped) return kMaxCreditBytes;
  const std::size_t connections = socket_.bound() ? threads_ : std::min(peer.maxConnections, kMaxConnections);
  return std::clamp(connections * peer.largeBytes, kMaxCreditBytes, kMaxStripedCreditBytes);
}

void Receiver::dropMessagesOf(const PeerId& id) {
  waiting_.erase(id);
  early_.erase(id);
}

bool Receiver::takeMap(Incoming& incoming) {
  ReceivedMaps& maps = isKept(incoming) ? peers_.at(incoming.peer).maps : simpleMaps_;
  if (incoming.fault || incoming.message.topic() != v1::TOPIC_DISTORTION_MAP) {
    maps.attach(incoming.message);
    return false;
  }
  try {
    maps.keep(incoming.message);
  } catch (const std::runtime_error& fault) {
    incoming.fault = makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, fault.what());
  }
  return !incoming.fault;
}

void Receiver::holdBack(Incoming incoming) {
  Peer& peer = peers_.at(incoming.peer);
  Waiting& waiting = waiting_[incoming.peer];
  if (waiting.messages.empty()) {
    peer.nextReceipt = {};
  } else if (waiting.bytes - waiting.messages.front().message.heldBytes() > maxWaitingBytes(peer.isStriped)) {
    warnings_.warn(fmt::format("a sender on {} is held back and goes on sending; it has to repeat what it sent",
                               socket_.endpoint()));
    return breakSession(incoming.peer, peer);
  }
  waiting.bytes += incoming.message.heldBytes();
  waiting.messages.push_back(std::move(incoming));
}

std::optional<Incoming> Receiver::release(const Wanted& wanted) {
  // Room that has come free goes to the sender that is furthest behind, since the others wait for it.
  const auto numberOf = [](const Waiting& waiting) { return waiting.messages.front().message.envelope.event(); };
  auto entry = waiting_.end();
  for (auto one = waiting_.begin(); one != waiting_.end(); ++one) {
    const bool isLower = entry == waiting_.end() || numberOf(one->second) < numberOf(entry->second);
    if (isLower && wanted(one->second.messages.front())) entry = one;
  }
  if (entry == waiting_.end()) return std::nullopt;
  Waiting& waiting = entry->second;
  Incoming incoming = std::move(waiting.messages.front());
  waiting.messages.pop_front();
  waiting.bytes -= incoming.message.heldBytes();
  if (waiting.messages.empty()) waiting_.erase(entry);
  return incoming;
}

bool Receiver::mayRelease(const Wanted& wanted) const {
  return std::ranges::any_of(waiting_, [&](const auto& one) { return wanted(one.second.messages.front()); });
}

std::size_t Receiver::heldBackBytes() const {
  std::size_t bytes = 0;
  for (const auto& entry : waiting_) bytes += entry.second.bytes;
  return bytes;
}

void Receiver::breakSession(SenderId sender) {
  for (auto& [id, peer] : peers_) {
    if (peer.session == sender) breakSession(id, peer);
  }
}

void Receiver::breakSession(const PeerId& id, Peer& peer) {
  peer.broken = true;
  peer.nextReceipt = {};
  dropMessagesOf(id);
}

void Receiver::acknowledge(const PeerId& peer, const DeliveryKey& key) {
  if (const auto known = peers_.find(peer); known != peers_.end()) addAcknowledgement(key, known->second.receipt);
}

void Receiver::report(std::size_t freeBytes, Clock::time_point now, Backlog backlog) {
  if (paused_) freeBytes = 0;
  const std::size_t peers = std::max<std::size_t>(peers_.size(), 1);
  for (auto entry = peers_.begin(); entry != peers_.end();) {
    Peer& peer = entry->second;
    const bool isAtSender = backlog == Backlog::kAtSender;
    std::size_t share = ((isAtSender ? std::min(freeBytes, maxCreditOf(peer)) : freeBytes) + peers - 1) / peers;
    // Bodies in shared memory wait at their sender, whatever the credit.
    if (isAtSender && !peer.regions.any()) share = std::min(share, peer.window.bytes());
    if (waiting_.contains(entry->first)) share = 0;
    const std::uint64_t credit = peer.receivedBytes + share;
    // Credit alone is worth a receipt once the sender has used half of it.
    const bool needsCredit = peer.session != 0 && credit > peer.grantedBytes + share / 2;
    const bool due = needsCredit || now >= peer.nextReceipt || !peer.receipt.acknowledgements().empty();
    const bool gone = due && sendReceipt(entry->first, peer, credit, now) == SendResult::kGone;
    if (gone) dropMessagesOf(entry->first);
    entry = gone ? peers_.erase(entry) : std::next(entry);
  }
  if (further_ && !socket_.bound()) offerConnections(now);
}

void Receiver::setPaused(bool paused) {
  paused_ = paused;
  for (auto& entry : peers_) entry.second.nextReceipt = {};
}

bool Receiver::isKept(const Incoming& incoming) const {
  return socket_.pattern() == Pattern::kAcknowledged && incoming.identified && incoming.message.envelope.session() != 0;
}

SenderId Receiver::senderOf(const Incoming& incoming) const {
  return isKept(incoming) ? incoming.message.envelope.session() : kSimpleSender;
}

SenderId Receiver::senderOf(const PeerId& id) const {
  const auto peer = peers_.find(id);
  return peer != peers_.end() && peer->second.connected ? peer->second.session : kSimpleSender;
}

SenderStates Receiver::senderStates(Clock::time_point now) const {
  const auto stateOf = [&](const PeerId& id, const Peer& peer) {
    if (waiting_.contains(id)) return SenderState::kHeldBack;
    if (now - peer.lastHeard > kSilentAfter) return SenderState::kSilent;
    if (peer.outlook == v1::OUTLOOK_PAUSED) return SenderState::kPaused;
    if (peer.broken || peer.lastHeard - peer.quietSince < kIdleAfter) return SenderState::kBusy;
    return peer.outlook == v1::OUTLOOK_NO_SENDERS ? SenderState::kWithoutSenders : SenderState::kIdle;
  };
  SenderStates states;
  for (const auto& [id, peer] : peers_) {
    if (peer.session != 0 && peer.connected) states[peer.session] = stateOf(id, peer);
  }
  return states;
}

std::size_t Receiver::senders() const {
  return std::ranges::count_if(peers_,
                               [](const auto& entry) { return entry.second.session != 0 && entry.second.connected; });
}

bool Receiver::follow(Incoming& incoming) {
  const v1::Envelope& envelope = incoming.message.envelope;
  Peer& peer = peers_[incoming.peer];
  if (peer.session != envelope.session()) {
    const Peer earlier = std::exchange(peer, Peer());
    peer.followsBadHandle = earlier.hadBadHandle;
    peer.unstripedUntil = earlier.unstripedUntil;
    peer.session = envelope.session();
    dropMessagesOf(incoming.peer);
  }
  if (!peer.broken && envelope.sequence() != peer.lastReceived + 1) breakSession(incoming.peer, peer);
  peer.lastReceived = envelope.sequence();
  const bool follows = !peer.broken;
  if (mayStripe(incoming.message)) peer.largeBytes = incoming.message.bodyBytes();
  if (envelope.topic() == v1::TOPIC_HEARTBEAT)
    peer.maxConnections = std::max(peer.maxConnections, envelope.max_connections());
  if (follows && !envelope.handles().empty()) resolveHandles(incoming, peer);
  listen(peer, incoming.message, Clock::now());
  peer.receivedBytes += incoming.message.bodyBytes();
  return follows;
}

// The event is not flagged and closed, as for other faults: its sender may just have been killed, and its successor's
// copy would then be dropped as a duplicate.
void Receiver::resolveHandles(Incoming& incoming, Peer& peer) {
  try {
    if (handlePolicy_ == v1::HANDLE_POLICY_REFUSED) throw std::runtime_error("this receiver takes none");
    peer.regions.resolve(incoming.message);
  } catch (const std::runtime_error& fault) {
    incoming.fault = makeRefusal(v1::REFUSAL_REASON_MALFORMED,
                                 fmt::format("{} has a bad handle, and must come again through the socket: {}",
                                             describe(incoming.message.envelope), fault.what()));
    incoming.identified = false;
    peer.hadBadHandle = true;
    breakSession(incoming.peer, peer);
  }
}

void Receiver::listen(Peer& peer, const Message& message, Clock::time_point now) {
  const bool isHeartbeat = message.topic() == v1::TOPIC_HEARTBEAT;
  if (!isHeartbeat) peer.window.receive(message, peer.receivedBytes, now);
  peer.outlook = isHeartbeat ? message.envelope.outlook() : v1::OUTLOOK_MORE_TO_COME;
  const bool hasMore = peer.outlook == v1::OUTLOOK_MORE_TO_COME || peer.outlook == v1::OUTLOOK_PAUSED;
  if (hasMore || peer.grantedBytes <= peer.receivedBytes || now - peer.lastHeard > kSilentAfter) {
    peer.quietSince = std::max(peer.quietSince, now);
  }
  peer.lastHeard = now;
}

void Receiver::countGap(const v1::Envelope& envelope) {
  if (published_.size() > kMaxPublishers) published_.clear();
  const std::uint64_t before = envelope.sequence() - (envelope.topic() == v1::TOPIC_HEARTBEAT ? 0 : 1);
  // A publisher that follows another has restarted, and all that it has sent was meant for this subscriber.
  std::uint64_t& last = published_.try_emplace(envelope.session(), published_.empty() ? before : 0).first->second;
  missed_ += before - std::min(before, last);
  last = envelope.sequence();
}

SendResult Receiver::sendReceipt(const PeerId& id, Peer& peer, std::uint64_t credit, Clock::time_point now) {
  peer.receipt.set_credit_bytes(credit);
  peer.receipt.set_session_broken(peer.broken);
  peer.receipt.set_paused(paused_);
  peer.receipt.set_handles(peer.followsBadHandle ? v1::HANDLE_POLICY_REFUSED : handlePolicy_);
  const bool takesStripes = further_ && socket_.bound() && now >= peer.unstripedUntil &&
                            peers_.size() <= kMaxStripedSendersOfThread * threads_;
  peer.receipt.set_max_connections(takesStripes && threads_ > 1 ? threads_ : 0);
  Message message = makeMessage(v1::TOPIC_RECEIPT, {}, peer.receipt);
  message.envelope.set_session(peer.session);
  message.envelope.set_sequence(peer.lastSent + 1);
  const SendResult result = socket_.send(id, message.envelope, message.body);
  // A socket that connects never says that its peer is gone, but takes nothing without one.
  peer.connected = result == SendResult::kSent || socket_.bound();
  if (!peer.connected) peer.regions = {};
  // Acknowledgements must not pile up for a sender that does not read. Counted as sent, they make a gap that it mends.
  if (result != SendResult::kSent && peer.receipt.acknowledgements().empty()) return result;
  ++peer.lastSent;
  // It cannot use new credit before the receipt has reached it.
  if (peer.grantedBytes <= peer.receivedBytes) peer.quietSince = now + peer.window.roundTrip();
  peer.grantedBytes = credit;
  peer.window.grant(credit, now);
  peer.nextReceipt = now + kHeartbeatInterval;
  peer.receipt.Clear();
  return result;
}

}  // namespace tpctrack
