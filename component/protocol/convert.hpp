// Between the protocol's messages and the tracker's types.
#pragma once

#include "component/protocol/bytes.hpp"
#include "component/protocol/selection.hpp"
#include "component/protocol/slice_span.hpp"
#include "tpctrack/v1/event.pb.h"
#include "tracker/records/event.hpp"

namespace tpctrack {

class SharedPool;

/// Points into `block`, whose columns must have one length.
ClusterColumns viewColumns(const v1::ClusterBlock& block);

/// Adds the tracker's part of the summary.
void summarise(const EventOutput& output, v1::Summary& summary);

/// The bytes that Protobuf would write for `input` (the field, perhaps blocks and truth) with the tracker's
/// `parts` and the summary added. They have times if the input's readout is continuous. Throws std::runtime_error past
/// kMaxBodyBytes. They lie in the pool, if there is one.
Bytes serialiseResult(const v1::Event& input, const EventOutput& output, SliceSpan slices, const v1::Summary& summary,
                      unsigned parts = kTrackerParts, SharedPool* pool = nullptr);

}  // namespace tpctrack
