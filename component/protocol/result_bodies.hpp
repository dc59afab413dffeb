// A result as the bodies of its message. A Protobuf message ends at 2 GiB, so a large time frame's takes several.
#pragma once

#include <vector>

#include "component/protocol/message.hpp"
#include "tpctrack/v1/event.pb.h"
#include "tracker/records/event.hpp"

namespace tpctrack {

class SharedPool;

/// What a result repeats of its input.
struct CarriedInput {
  /// The field, the readout and perhaps blocks.
  v1::Event event;
  std::vector<v1::Truth> truths;
};

struct ResultContents {
  EventOutput output;
  SliceSpan slices;
  /// ResultPart bits.
  unsigned parts = 0;
  /// Where the bodies are to lie, if in shared memory.
  SharedPool* pool = nullptr;
};

/// Sets the message's bodies. A triggered event has one. A time frame has as many as keep each within `maxBodyBytes`,
/// as far as no single block, piece of truth or track is larger. The first has the summary, the collisions and the
/// first tracks.
void writeBodies(CarriedInput input, const ResultContents& contents, const v1::Summary& summary,
                 std::size_t maxBodyBytes, Message& message);

/// Adds a further body of a message, or a further message of an event's input, to the earlier ones.
void joinBody(v1::Event body, v1::Event& earlier);

}  // namespace tpctrack
