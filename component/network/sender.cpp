#include "component/network/sender.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "component/network/handles.hpp"

namespace tpctrack {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();
/// Runs whose senders died never end, so their starts need a bound.
constexpr std::size_t kMaxOpenRuns = 256;
/// A flood of receipts must not keep the caller from its other work.
constexpr int kMaxReceiptsAtOnce = 256;
/// A PUSH socket shows only whether it takes a message now, which it does not between two reads of a slow reader.
constexpr std::chrono::seconds kPushPatience(1);
/// Of a sender that binds and stripes, each with a thread. Results take fewer bytes than their input.
constexpr int kBoundConnections = 4;

}  // namespace

Sender::Sender(const std::string& endpoint, Attachment usual, Pattern pattern,
               std::chrono::duration<double> receiverTimeout, const KeyFiles& keys, Striping striping)
    : socket_(endpoint, usual, pattern,
              {.keys = keys,
               .maxFrameBytes = kMaxUpstreamFrameBytes,
               .purpose = "output",
               .ioThreads = striping == Striping::kOn ? kBoundConnections : 1}),
      striping_(striping),
      further_(socket_, keys),
      receiverTimeout_(receiverTimeout) {
  if (lossy() || !socket_.bound()) peers_.emplace_back().creditBytes = lossy() ? kUnlimited : 0;
}

void Sender::add(Message message) {
  // The run goes on after all.
  if (message.topic() == v1::TOPIC_RUN_START) {
    if (const auto notice = abandonments_.extract(message.run())) erase(notice.mapped());
  }
  hold(held_.end(), std::move(message), Clock::now());
  if (unsent_ == held_.end()) --unsent_;
}

void Sender::abandonRun(Message notice) {
  const RunId run = notice.run();
  if (lossy() || abandonments_.contains(run)) return;
  const auto firstEvent = heldByKey_.lower_bound({run, DeliveryKey::kEvent});
  if (firstEvent == heldByKey_.end() || firstEvent->first.run != run) {
    forget({run, DeliveryKey::kRunStart});
    std::erase_if(openRuns_, [&](const Message& start) { return start.run() == run; });
  }
  // The notice matters only to a receiver that has heard of the run, or is yet to.
  if (!connected() && !heldByKey_.contains({run, DeliveryKey::kRunStart})) return;
  heldBytes_ += notice.heldBytes();
  abandonments_[run] = held_.insert(held_.end(), {std::move(notice), Clock::now()});
  if (unsent_ == held_.end()) --unsent_;
}

void Sender::clear() {
  retireHeldRegions();
  held_.clear();
  unsent_ = held_.end();
  heldByKey_.clear();
  heldBytes_ = 0;
  openRuns_.clear();
  abandonments_.clear();
}

std::vector<DeliveryKey> Sender::exchange(Clock::time_point now) {
  for (int i = 0; i < kMaxReceiptsAtOnce && !lossy(); ++i) {
    const std::optional<Incoming> incoming = socket_.receive();
    if (!incoming) break;
    readReceipt(*incoming, now);
  }
  // A recorder is silent while it writes a message.
  const auto timeout = scaledTimeout(receiverTimeout_, held_.empty() ? 0 : held_.front().message.bodyBytes());
  if (peers_.size() > 1 && now - peers_.front().lastHeard > timeout) {
    warnings_.warn(fmt::format("the receiver on {} is silent, and another takes its place", socket_.endpoint()));
    drop(0);
  }
  if (!lossy()) sendHeartbeats(now);
  if (!socket_.bound()) tendFurtherConnections();
  sendHeld(now);
  retireAbandonments();
  if (lossy()) {
    Peer& reader = peers_.front();
    if (socket_.hasRoom()) reader.lastHeard = now;
    reader.answering = now - reader.lastHeard < kPushPatience;
  }
  silent_ = !lossy() && connected() && now - lastHeard() > kNoticeableWait;
  return std::exchange(acknowledged_, {});
}

bool Sender::connected() const { return !peers_.empty() && peers_.front().answering; }

std::optional<Clock::time_point> Sender::waitingSince() const {
  const auto oldest = std::ranges::find_if(held_, [](const Held& held) { return held.message.isDelivered(); });
  return oldest == held_.end() ? std::nullopt : std::optional(oldest->since);
}

void Sender::readReceipt(const Incoming& incoming, Clock::time_point now) {
  const v1::Envelope& envelope = incoming.message.envelope;
  const Bytes& body = incoming.message.body;
  v1::Receipt receipt;
  if (incoming.fault || envelope.topic() != v1::TOPIC_RECEIPT ||
      !receipt.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
    return warnings_.warn(fmt::format("ignored a message on {}, where only receipts belong: {}", socket_.endpoint(),
                                      incoming.fault ? incoming.fault->text() : "are input and output swapped?"));
  }
  if (envelope.connection() > kFirstConnection) return addConnection(incoming);
  // What has been written stays written, whichever session says so.
  for (const DeliveryKey& key : acknowledgedKeys(receipt)) release(key);

  auto peer = std::find_if(peers_.begin(), peers_.end(), [&](const Peer& known) { return known.id == incoming.peer; });
  if (peer == peers_.end()) {
    peer = peers_.emplace(peers_.end());
    peer->id = incoming.peer;
  }
  peer->lastHeard = now;
  peer->answering = true;
  // A simple consumer does not number its receipts.
  const bool numbered = envelope.sequence() != 0;
  if (numbered && envelope.session() != peer->session) return;
  if (receipt.session_broken() || (numbered && envelope.sequence() != ++peer->lastReceived)) {
    *peer = Peer{.id = peer->id, .answering = true, .lastHeard = now, .nextHeartbeat = now};
    if (peer == peers_.begin()) rewind();
    return;
  }
  peer->paused = receipt.paused();
  peer->takesHandles = receipt.handles() >= leastHandlePolicy_;
  peer->maxConnections = receipt.max_connections();
  peer->creditBytes = receipt.has_credit_bytes() ? receipt.credit_bytes() : kUnlimited;
}

void Sender::addConnection(const Incoming& offer) {
  const v1::Envelope& envelope = offer.message.envelope;
  const auto peer = std::ranges::find(peers_, envelope.session(), &Peer::session);
  if (peer != peers_.end() && envelope.connection() <= kBoundConnections) {
    peer->furtherIds[envelope.connection()] = offer.peer;
  }
}

void Sender::tendFurtherConnections() {
  const Peer& peer = peers_.front();
  if (!peer.answering || peer.stripedBytes.empty()) return further_.close();
  further_.grow(peer.maxConnections);
  // A receiver of this version sends nothing there.
  if (further_.hasInput()) further_.receive();
}

void Sender::release(const DeliveryKey& key) {
  if (key.kind == DeliveryKey::kEvent) return forget(key);
  const auto isThisRun = [&](const Message& start) { return start.run() == key.run; };
  const auto [first, last] = heldByKey_.equal_range(key);
  if (first == last) return;
  std::erase_if(openRuns_, isThisRun);
  if (key.kind == DeliveryKey::kRunStart) {
    openRuns_.push_back(std::prev(last)->second->message);
    if (openRuns_.size() > kMaxOpenRuns) openRuns_.pop_front();
  }
  if (key.kind == DeliveryKey::kRunEnd) forget({key.run, DeliveryKey::kRunStart});
  forget(key);
}

void Sender::forget(const DeliveryKey& key) {
  const auto [first, last] = heldByKey_.equal_range(key);
  if (first == last) return;
  for (auto entry = first; entry != last; ++entry) erase(entry->second);
  heldByKey_.erase(first, last);
  acknowledged_.push_back(key);
}

void Sender::hold(HeldList::iterator before, Message&& message, Clock::time_point since) {
  heldBytes_ += message.heldBytes();
  const auto entry = held_.insert(before, {std::move(message), since});
  heldByKey_.emplace_hint(heldByKey_.end(), keyOf(entry->message), entry);
}

void Sender::erase(HeldList::iterator entry) {
  if (entry == unsent_) ++unsent_;
  heldBytes_ -= entry->message.heldBytes();
  held_.erase(entry);
}

void Sender::retireAbandonments() {
  while (held_.begin() != unsent_ && held_.front().message.abandonsRun()) {
    const RunId run = held_.front().message.run();
    std::erase_if(openRuns_, [&](const Message& start) { return start.run() == run; });
    abandonments_.erase(run);
    erase(held_.begin());
  }
}

bool Sender::hasSendable() const {
  if (allSent()) return false;
  if (!delaysEnds_ || unsent_->message.topic() != v1::TOPIC_RUN_END) return true;
  const auto isEvent = [](const Held& held) { return held.message.isEvent(); };
  return std::none_of(held_.begin(), HeldList::const_iterator(unsent_), isEvent);
}

void Sender::retireHeldRegions() {
  for (auto sent = held_.begin(); sent != unsent_; ++sent) retireRegionsOf(sent->message);
}

void Sender::rewind() {
  retireHeldRegions();
  if (unsent_ != held_.begin()) {
    ++resends_;
    warnings_.warn(fmt::format("lost the hop on {}; what is unacknowledged will be sent again", socket_.endpoint()));
  }
  const auto oldest = held_.begin();
  const Clock::time_point since = waitingSince().value_or(Clock::now());
  for (Message& start : std::exchange(openRuns_, {})) hold(oldest, std::move(start), since);
  unsent_ = held_.begin();
}

void Sender::drop(std::size_t peer) {
  peers_.erase(peers_.begin() + static_cast<std::ptrdiff_t>(peer));
  if (peer == 0) rewind();
}

void Sender::sendHeld(Clock::time_point now) {
  while (hasSendable() && !peers_.empty() && peers_.front().sentBytes < peers_.front().creditBytes) {
    std::optional<Message> map = peers_.front().maps.dueBefore(unsent_->message);
    const bool lends = !map && peers_.front().takesHandles && mayLend(unsent_->message);
    const SendResult result =
        lends ? sendHandles(peers_.front(), now) : send(peers_.front(), map ? *map : unsent_->message, now);
    if (result == SendResult::kBlocked) return;
    if (result == SendResult::kGone) {
      drop(0);
    } else if (map) {
      peers_.front().maps.add(*map);
    } else if (lossy()) {
      // The next run may have another reader.
      if (unsent_->message.topic() == v1::TOPIC_RUN_END) peers_.front().maps = {};
      peers_.front().lastHeard = now;
      acknowledged_.push_back(keyOf(unsent_->message));
      heldByKey_.erase(heldByKey_.lower_bound(acknowledged_.back()));
      erase(unsent_);
    } else if (!lends) {
      ++unsent_;
    }
  }
}

// ZeroMQ wakes a thread, and counts its queues, by whole messages. That costs more than a small event's handle does.
SendResult Sender::sendHandles(Peer& peer, Clock::time_point now) {
  std::vector<std::string> envelopes;
  std::uint64_t sentBytes = peer.sentBytes;
  auto next = unsent_;
  do {
    Message& message = next++->message;
    message.envelope.set_session(peer.session);
    message.envelope.set_sequence(peer.lastSent + 1 + envelopes.size());
    message.envelope.set_connection(peer.isStriped ? kFirstConnection : 0);
    envelopes.push_back(envelopeWithHandles(message));
    sentBytes += message.bodyBytes();
  } while (next != held_.end() && sentBytes < peer.creditBytes && mayLend(next->message) &&
           !peer.maps.dueBefore(next->message));
  const SendResult result = socket_.sendEnvelopes(peer.id, envelopes);
  if (result != SendResult::kSent) return result;
  unsent_ = next;
  peer.lastSent += envelopes.size();
  peer.sentBytes = sentBytes;
  peer.nextHeartbeat = now + kHeartbeatInterval;
  return result;
}

void Sender::sendHeartbeats(Clock::time_point now) {
  for (std::size_t i = peers_.size(); i-- > 0;) {
    if (now < peers_[i].nextHeartbeat) continue;
    Message heartbeat = makeHeartbeat();
    heartbeat.envelope.set_outlook(hasSendable() && outlook_ != v1::OUTLOOK_PAUSED ? v1::OUTLOOK_MORE_TO_COME
                                                                                   : outlook_);
    if (striping_ == Striping::kOn && socket_.bound()) heartbeat.envelope.set_max_connections(kBoundConnections);
    const SendResult result = send(peers_[i], heartbeat, now);
    if (result == SendResult::kGone) drop(i);
    if (result == SendResult::kBlocked && !socket_.bound()) peers_[i].answering = false;
  }
}

SendResult Sender::send(Peer& peer, Message& message, Clock::time_point now) {
  message.envelope.set_session(peer.session);
  message.envelope.set_sequence(peer.lastSent + 1);
  message.envelope.clear_handles();
  if (!sendStriped(peer, message)) {
    message.envelope.set_connection(peer.isStriped ? kFirstConnection : 0);
    const SendResult result = socket_.send(peer.id, message.envelope, message.body, message.moreBodies);
    if (result != SendResult::kSent) return result;
  }
  ++peer.lastSent;
  peer.sentBytes += message.bodyBytes();
  peer.nextHeartbeat = now + kHeartbeatInterval;
  return SendResult::kSent;
}

bool Sender::sendStriped(Peer& peer, Message& message) {
  if (striping_ == Striping::kOff || lossy() || !mayStripe(message)) return false;
  const std::size_t connections = 1 + (socket_.bound() ? peer.furtherIds.size() : further_.sockets().size());
  if (peer.stripedBytes.size() != connections) peer.stripedBytes.assign(connections, 0);
  const auto emptiest = std::ranges::min_element(peer.stripedBytes);
  *emptiest += message.bodyBytes();
  const std::ptrdiff_t index = emptiest - peer.stripedBytes.begin();
  if (index == 0) return false;

  message.envelope.set_connection(kFirstConnection + static_cast<std::uint32_t>(index));
  SendResult result{};
  if (socket_.bound()) {
    const auto further = std::next(peer.furtherIds.begin(), index - 1);
    result = socket_.send(further->second, message.envelope, message.body, message.moreBodies);
    if (result == SendResult::kGone) peer.furtherIds.erase(further);
  } else {
    result = further_.sockets()[index - 1].send({}, message.envelope, message.body, message.moreBodies);
  }
  peer.isStriped = peer.isStriped || result == SendResult::kSent;
  return result == SendResult::kSent;
}

}  // namespace tpctrack
