#include "component/protocol/message.hpp"

#include <fmt/format.h>

#include <random>
#include <stdexcept>

namespace tpctrack {

std::size_t checkedBodySize(std::size_t size) {
  if (size > kMaxBodyBytes) {
    throw std::runtime_error(fmt::format("a message of {} bytes is past the limit of {}", size, kMaxBodyBytes));
  }
  return size;
}

Bytes serialise(const google::protobuf::MessageLite& body) {
  return Bytes::make(checkedBodySize(body.ByteSizeLong()), [&](char* to) {
    static_cast<void>(body.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(to)));
  });
}

Message makeMessage(v1::Topic topic, RunId run, const google::protobuf::MessageLite& body) {
  Message message{{}, serialise(body)};
  message.envelope.set_version(kProtocolVersion);
  message.envelope.set_topic(topic);
  message.envelope.set_stream(run.stream);
  message.envelope.set_run(run.run);
  return message;
}

Message makeEventMessage(v1::Topic topic, RunId run, std::uint64_t event, const google::protobuf::MessageLite& body,
                         std::uint64_t timestampNs) {
  Message message = makeMessage(topic, run, body);
  message.envelope.set_event(event);
  message.envelope.set_timestamp_ns(timestampNs);
  message.envelope.set_whole_event(true);
  return message;
}

Message makeHeartbeat() {
  Message heartbeat;
  heartbeat.envelope.set_version(kProtocolVersion);
  heartbeat.envelope.set_topic(v1::TOPIC_HEARTBEAT);
  return heartbeat;
}

Message makeAbandonment(RunId run) {
  Message notice = makeHeartbeat();
  notice.envelope.set_stream(run.stream);
  notice.envelope.set_run(run.run);
  notice.envelope.set_run_abandoned(true);
  return notice;
}

void markSlices(SliceSpan slices, int sliceCount, Message& message) {
  message.envelope.mutable_slices()->set_first(slices.first);
  message.envelope.mutable_slices()->set_last(slices.last);
  message.envelope.set_whole_event(slices.size() == static_cast<std::uint32_t>(sliceCount));
}

void parseBody(const Message& message, google::protobuf::MessageLite& body) {
  if (!body.ParseFromArray(message.body.data(), static_cast<int>(message.body.size()))) {
    throw std::runtime_error(fmt::format("{} is not a valid {}", describe(message.envelope), body.GetTypeName()));
  }
}

std::string describe(const v1::Envelope& envelope) {
  switch (envelope.topic()) {
    case v1::TOPIC_CLUSTERS:
    case v1::TOPIC_RESULTS:
      return fmt::format("event {} of run {}", envelope.event(), envelope.run());
    case v1::TOPIC_RUN_START:
      return fmt::format("the start of run {}", envelope.run());
    case v1::TOPIC_RUN_END:
      return fmt::format("the end of run {}", envelope.run());
    case v1::TOPIC_DISTORTION_MAP:
      return fmt::format("the distortion map {:016x}", envelope.conditions().distortions());
    default:
      return fmt::format("a message of topic {}", static_cast<int>(envelope.topic()));
  }
}

const char* buildName() { return TPCTRACK_VERSION; }

std::uint64_t randomId() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace tpctrack
