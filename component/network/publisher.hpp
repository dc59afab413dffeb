// A PUB socket with topics. It never waits for a subscriber. Each topic numbers its messages, and repeats the last
// number in heartbeats, so a subscriber can count what it has missed even when nothing follows.
#pragma once

#include <atomic>
#include <functional>
#include <set>
#include <vector>

#include "component/network/delivery.hpp"
#include "component/network/socket.hpp"
#include "component/protocol/recent_maps.hpp"

namespace tpctrack {

class Publisher {
 public:
  struct Topic {
    std::string name;
    std::uint64_t sequence = 0;
    /// Of the messages that came while it had a subscriber.
    std::uint64_t published = 0;
    std::uint64_t unpublished = 0;
    /// The lengths of those beginnings of its name that have a subscriber.
    std::set<std::size_t> subscriptions;
    /// For late subscribers: that of the last run, until it ends.
    std::optional<Message> start;
    Clock::time_point nextHeartbeat;
    /// Since the last subscription.
    SentMaps maps;
  };

  /// Nothing more is published while `maxBytes` wait for subscribers.
  Publisher(const std::string& endpoint, const SocketOptions& options, std::size_t maxBytes);

  /// Gives the topic's index.
  std::size_t addTopic(const std::string& name);
  /// `selected` gives the message with the topic's own bodies, and is called only if that is going to be sent.
  void publish(std::size_t topic, const Message& message, const std::function<Message()>& selected);
  /// Reads subscriptions, and sends the heartbeats that are due.
  void exchange(Clock::time_point now);

  [[nodiscard]] const std::vector<Topic>& topics() const { return topics_; }
  Socket& socket() { return socket_; }

 private:
  void readSubscriptions();
  void sendHeartbeat(const Topic& topic, v1::Envelope heartbeat);
  void sendAfterItsMap(Topic& topic, const Message& message, const std::function<Message()>& selected);
  void send(Topic& topic, v1::Envelope envelope, bool hasRoom, const std::function<Message()>& selected);

  /// ZeroMQ's thread lowers it as bodies leave, up to the socket's end.
  std::atomic<std::size_t> waitingBytes_ = 0;
  std::size_t maxBytes_;
  Socket socket_;
  std::uint64_t session_ = randomId();
  std::vector<Topic> topics_;
};

}  // namespace tpctrack
