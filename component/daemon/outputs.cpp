#include "component/daemon/outputs.hpp"

#include <stdexcept>

#include "component/daemon/holdups.hpp"
#include "component/protocol/result_parts.hpp"

namespace tpctrack {
namespace {

/// ZeroMQ holds about 100 bytes for each byte of a subscription. The longest frame of a CURVE handshake has about 300.
constexpr std::size_t kMaxSubscriptionBytes = 1024;
/// So that a subscription to it fits, also when encrypted.
constexpr std::size_t kMaxTopicBytes = 200;

const char* describeConsumer(Sender& sender) {
  if (sender.socket().pattern() == Pattern::kPush) {
    return sender.connected() ? "has a reader that falls behind" : "has no reader that takes messages";
  }
  if (!sender.connected()) return "has no consumer";
  if (sender.receiverSilent()) return "has a consumer that is silent";
  return sender.receiverPaused() ? "has a consumer that is paused" : "has a consumer that is slow to acknowledge";
}

}  // namespace

static_assert(kMaxOutputs <= SenderGroup::kMaxSenders);

Outputs::Outputs(const DaemonConfig& config, Loop& loop) {
  std::map<std::string, Publisher*> byEndpoint;
  for (const OutputConfig& wanted : config.outputs()) {
    Output& output = outputs_.emplace_back();
    if (config.joinsFarm && outputs_.size() == 1) continue;
    if (!wanted.published()) {
      const Pattern pattern = wanted.socket == "push" ? Pattern::kPush : Pattern::kAcknowledged;
      const std::chrono::duration<double> timeout(config.consumerTimeoutSeconds);
      output.sender = &senders_.join(wanted.endpoint, Attachment::kBind, pattern, timeout, config.keys, Striping::kOn);
      senderOutputs_.push_back(outputs_.size() - 1);
      loop.watch(output.sender->socket().descriptor());
      continue;
    }
    if (wanted.topic.size() > kMaxTopicBytes) {
      throw std::invalid_argument("a topic of " + wanted.endpoint + " is over " + std::to_string(kMaxTopicBytes) +
                                  " bytes");
    }
    Publisher*& publisher = byEndpoint[wanted.endpoint];
    if (publisher == nullptr) {
      const SocketOptions options{config.keys, kMaxSubscriptionBytes, "publish", "", config.maxPublishedMessages};
      publisher =
          &publishers_.emplace_back(wanted.endpoint, options, static_cast<std::size_t>(config.maxPublishedBytes));
      loop.watch(publisher->socket().descriptor());
    }
    output.publisher = publisher;
    output.topic = publisher->addTopic(wanted.topic);
  }
  select(config);
}

void Outputs::select(const DaemonConfig& config) {
  const std::vector<OutputConfig> wanted = config.outputs();
  for (std::size_t i = 0; i < outputs_.size(); ++i) outputs_[i].selection = wanted.at(i).selection();
  held_ = config.selection();
}

void Outputs::add(const Message& message, std::span<const CutResult> cuts) {
  senders_.add(message,
               [&](std::size_t sender) { return messageFor(outputs_[senderOutputs_[sender]], message, cuts); });
  for (const Output& output : outputs_) {
    // A topic of the input alone is then a recording that can be replayed.
    const bool outsideSample =
        message.isEvent() && output.selection.parts != 0 && output.selection.partsOf(message.envelope.event()) == 0;
    if (output.publisher == nullptr || outsideSample) continue;
    output.publisher->publish(output.topic, message, [&] { return messageFor(output, message, cuts); });
  }
}

void Outputs::abandonRun(const Message& notice) {
  senders_.abandonRun(notice);
  for (const Output& output : outputs_) {
    if (output.publisher != nullptr) output.publisher->publish(output.topic, notice, {});
  }
}

void Outputs::setOutlook(v1::Outlook outlook) {
  for (Sender& sender : senders_.senders()) sender.setOutlook(outlook);
}

Message Outputs::messageFor(const Output& output, const Message& message, std::span<const CutResult> cuts) const {
  const unsigned wanted = output.selection.partsOf(message.envelope.event());
  const bool hasMore = message.isEvent() && (held_.partsOf(message.envelope.event()) & ~wanted) != 0;
  if (!hasMore) return message;
  const auto cut = std::ranges::find(cuts, wanted, &CutResult::parts);
  return cut != cuts.end() ? cut->message : selectParts(message, wanted);
}

ResultDemand Outputs::demand() const {
  static_assert(kMaxOutputs <= 8 * sizeof(ResultDemand::outputs));
  ResultDemand demand;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    const bool isRead = output.publisher == nullptr || !output.publisher->topics()[output.topic].subscriptions.empty();
    if (isRead) demand.outputs |= 1U << i;
    if (output.sender != nullptr && output.sender->receiverWantsHandles()) demand.sharedOutputs |= 1U << i;
  }
  return demand;
}

std::vector<DeliveryKey> Outputs::exchange(Clock::time_point now) {
  for (Publisher& publisher : publishers_) publisher.exchange(now);
  return senders_.exchange(now);
}

bool Outputs::hasInput() {
  return senders_.hasInput() ||
         std::ranges::any_of(publishers_, [](Publisher& one) { return one.socket().hasInput(); });
}

std::uint64_t Outputs::resends() const {
  std::uint64_t total = 0;
  for (const std::size_t index : senderOutputs_) total += outputs_[index].sender->resends();
  return total;
}

std::vector<v1::Holdup> Outputs::holdups(Clock::time_point now) const {
  std::vector<v1::Holdup> found;
  for (const std::size_t index : senderOutputs_) {
    Sender& sender = *outputs_[index].sender;
    const Clock::duration waited = now - sender.waitingSince().value_or(now);
    if (waited < kNoticeableWait) continue;
    const std::string& endpoint = sender.socket().endpoint();
    found.push_back(makeHoldup("output", endpoint, "output " + endpoint + " " + describeConsumer(sender), waited));
  }
  return found;
}

void Outputs::addStatus(v1::Status& status) const {
  for (const Output& output : outputs_) {
    v1::OutputStatus& entry = *status.add_outputs();
    if (output.sender == nullptr && output.publisher == nullptr) {
      entry.set_endpoint("recorders");
      entry.set_connected(true);
      continue;
    }
    if (output.sender != nullptr) {
      entry.set_endpoint(output.sender->socket().endpoint());
      entry.set_connected(output.sender->connected());
      entry.set_silent(output.sender->receiverSilent());
      entry.set_queued_bytes(output.sender->heldBytes());
      continue;
    }
    const Publisher::Topic& topic = output.publisher->topics()[output.topic];
    entry.set_endpoint(output.publisher->socket().endpoint());
    entry.set_topic(topic.name);
    entry.set_connected(!topic.subscriptions.empty());
    entry.set_published_messages(topic.published);
    entry.set_unpublished_messages(topic.unpublished);
  }
}

}  // namespace tpctrack
