// Between the protocol's messages and the tracker's types.
#pragma once

#include "gpu/api/event.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

/// Points into `block`, whose columns must have one length.
ClusterColumns viewColumns(const v1::ClusterBlock& block);

/// Adds the slice output, the tracks, and the tracker's part of the summary.
void addTrackerOutput(const EventOutput& output, int sliceCount, v1::Event& event);

}  // namespace tpctrack
