#include "component/network/publisher.hpp"

namespace tpctrack {
namespace {

/// A flood of subscriptions must not keep the caller from its other work.
constexpr int kMaxSubscriptionsAtOnce = 256;

}  // namespace

Publisher::Publisher(const std::string& endpoint, const SocketOptions& options, std::size_t maxBytes)
    : maxBytes_(maxBytes), socket_(endpoint, Attachment::kBind, Pattern::kPub, options) {}

std::size_t Publisher::addTopic(const std::string& name) {
  topics_.emplace_back().name = name;
  return topics_.size() - 1;
}

void Publisher::publish(std::size_t index, const Message& message, const std::function<Message()>& selected) {
  Topic& topic = topics_.at(index);
  if (message.topic() == v1::TOPIC_RUN_START) topic.start = message;
  const bool closesRun = message.topic() == v1::TOPIC_RUN_END || message.abandonsRun();
  if (closesRun && topic.start && topic.start->run() == message.run()) topic.start.reset();
  message.abandonsRun() ? sendHeartbeat(topic, message.envelope) : sendAfterItsMap(topic, message, selected);
}

void Publisher::exchange(Clock::time_point now) {
  readSubscriptions();
  for (Topic& topic : topics_) {
    if (topic.subscriptions.empty() || now < topic.nextHeartbeat) continue;
    topic.nextHeartbeat = now + kHeartbeatInterval;
    sendHeartbeat(topic, makeHeartbeat().envelope);
  }
}

void Publisher::sendHeartbeat(const Topic& topic, v1::Envelope heartbeat) {
  heartbeat.set_session(session_);
  heartbeat.set_sequence(topic.sequence);
  socket_.send(topic.name, heartbeat, {});
}

void Publisher::readSubscriptions() {
  for (int i = 0; i < kMaxSubscriptionsAtOnce; ++i) {
    const std::optional<Subscription> change = socket_.receiveSubscription();
    if (!change) return;
    for (Topic& topic : topics_) {
      if (!topic.name.starts_with(change->prefix)) continue;
      if (!change->begins) {
        topic.subscriptions.erase(change->prefix.size());
        continue;
      }
      topic.subscriptions.insert(change->prefix.size());
      topic.nextHeartbeat = {};
      topic.maps = {};
      if (!topic.start) continue;
      sendAfterItsMap(topic, *topic.start, [&] { return *topic.start; });
    }
  }
}

void Publisher::sendAfterItsMap(Topic& topic, const Message& message, const std::function<Message()>& selected) {
  // Asked once for both, as ZeroMQ's thread may make room between them.
  const bool hasRoom = waitingBytes_ < maxBytes_;
  if (hasRoom && !topic.subscriptions.empty()) {
    if (const std::optional<Message> map = topic.maps.dueBefore(message)) {
      send(topic, map->envelope, hasRoom, [&] { return *map; });
      topic.maps.add(*map);
    }
  }
  send(topic, message.envelope, hasRoom, selected);
}

void Publisher::send(Topic& topic, v1::Envelope envelope, bool hasRoom, const std::function<Message()>& selected) {
  envelope.set_session(session_);
  envelope.set_sequence(++topic.sequence);
  if (topic.subscriptions.empty()) return;
  if (!hasRoom) {
    ++topic.unpublished;
    return;
  }
  const auto counted = [this](const Bytes& bytes) {
    waitingBytes_ += bytes.size();
    return Bytes({&waitingBytes_, [this, bytes](const void*) { waitingBytes_ -= bytes.size(); }}, bytes.view());
  };
  Message message = selected();
  for (Bytes& more : message.moreBodies) more = counted(more);
  socket_.send(topic.name, envelope, counted(message.body), message.moreBodies);
  ++topic.published;
}

}  // namespace tpctrack
