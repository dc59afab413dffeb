// The unit of the wire and of recordings: an envelope, and a body that stays serialised until somebody needs it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "component/protocol/bytes.hpp"
#include "component/protocol/slice_span.hpp"
#include "tpctrack/v1/envelope.pb.h"

namespace tpctrack {

inline constexpr std::uint32_t kProtocolVersion = 1;
inline constexpr std::size_t kMaxEnvelopeBytes = 1U << 16U;
/// Room for the tracker's largest event with its truth and its results.
inline constexpr std::size_t kMaxBodyBytes = 1U << 30U;

struct RunId {
  std::uint64_t stream = 0;
  std::uint64_t run = 0;
  friend bool operator==(const RunId&, const RunId&) = default;
  friend bool operator<(const RunId& a, const RunId& b) {
    return a.stream != b.stream ? a.stream < b.stream : a.run < b.run;
  }
};

struct EncodedMap;

struct AttachedMap {
  std::shared_ptr<const EncodedMap> map = {};
  /// Its size, on the first message to hold it, and otherwise 0. Queues that are bounded in bytes thus count it once.
  std::size_t newBytes = 0;
};

struct Message {
  v1::Envelope envelope;
  Bytes body;
  /// The map that the envelope's conditions name, if it has come.
  AttachedMap distortions = {};
  /// The rest of a time frame's result that is too large for one body. Each is a v1::Event too.
  std::vector<Bytes> moreBodies = {};

  [[nodiscard]] v1::Topic topic() const { return envelope.topic(); }
  [[nodiscard]] RunId run() const { return {envelope.stream(), envelope.run()}; }
  /// Whether the body is a v1::Event.
  [[nodiscard]] bool isEvent() const { return topic() == v1::TOPIC_CLUSTERS || topic() == v1::TOPIC_RESULTS; }
  /// Whether it travels the whole chain and is acknowledged: an event, or the start or end of a run.
  [[nodiscard]] bool isDelivered() const {
    return isEvent() || topic() == v1::TOPIC_RUN_START || topic() == v1::TOPIC_RUN_END;
  }
  /// Whether it is the heartbeat that says that its sender has given up its run.
  [[nodiscard]] bool abandonsRun() const { return topic() == v1::TOPIC_HEARTBEAT && envelope.run_abandoned(); }
  /// Of a message from the role "slices".
  [[nodiscard]] SliceSpan slices() const { return {envelope.slices().first(), envelope.slices().last()}; }
  [[nodiscard]] std::size_t bodyCount() const { return 1 + moreBodies.size(); }
  [[nodiscard]] const Bytes& bodyAt(std::size_t index) const { return index == 0 ? body : moreBodies[index - 1]; }
  /// Of all its bodies.
  [[nodiscard]] std::size_t bodyBytes() const {
    std::size_t bytes = body.size();
    for (const Bytes& more : moreBodies) bytes += more.size();
    return bytes;
  }
  /// What it counts for in a queue that is bounded in bytes: an empty message takes memory too.
  [[nodiscard]] std::size_t heldBytes() const { return bodyBytes() + distortions.newBytes + 1024 * bodyCount(); }
};

/// Both throw std::runtime_error past kMaxBodyBytes.
std::size_t checkedBodySize(std::size_t size);
Bytes serialise(const google::protobuf::MessageLite& body);

/// A message about a run or a hop.
Message makeMessage(v1::Topic topic, RunId run, const google::protobuf::MessageLite& body);

/// A message that holds a whole event. Input needs a block, if only an empty one, for every slice.
Message makeEventMessage(v1::Topic topic, RunId run, std::uint64_t event, const google::protobuf::MessageLite& body,
                         std::uint64_t timestampNs = 0);

Message makeHeartbeat();
/// One that abandonsRun().
Message makeAbandonment(RunId run);

/// Says that the message speaks for these slices alone, and so for the whole event only if they are all.
void markSlices(SliceSpan slices, int sliceCount, Message& message);

/// Replaces `body`. Throws std::runtime_error, naming the message, if the bytes are not of that type.
void parseBody(const Message& message, google::protobuf::MessageLite& body);

/// For people: "event 7 of run 2", "the start of run 2".
std::string describe(const v1::Envelope& envelope);

/// How long the work on that many bytes may take. `timeout` is for events, and a time frame can be far larger.
inline std::chrono::duration<double> scaledTimeout(std::chrono::duration<double> timeout, std::size_t bytes) {
  // More than the densest event takes.
  constexpr double kBytesPerTimeout = 128U << 20U;
  return timeout * std::max(1.0, static_cast<double>(bytes) / kBytesPerTimeout);
}

/// The program's version, as outputs carry it.
const char* buildName();

/// For streams and sessions. Never 0.
std::uint64_t randomId();

}  // namespace tpctrack
