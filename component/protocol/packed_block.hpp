// Reads a serialised v1::ClusterBlock where it lies.
#pragma once

#include <optional>
#include <string_view>

#include "tpctrack/v1/clusters.pb.h"
#include "tracker/records/event.hpp"

namespace tpctrack {

/// Gives the columns of a block that is packed as Protobuf's own writers pack it, and puts its other fields into
/// `head`. Any other block is left to Protobuf's parser, and `head` is then of no use. No cluster is looked at.
/// The columns point into `bytes`, at any alignment.
std::optional<ClusterColumns> viewPackedBlock(std::string_view bytes, v1::ClusterBlock& head);

/// The same for a block of clusters by pad and time.
std::optional<PadBlock> viewPackedPads(std::string_view bytes, v1::ClusterBlock& head);

/// Starts to fetch the columns' sizes. Each leads to the next, which would make six cache misses in a row.
void prefetchPackedBlock(std::string_view bytes);

}  // namespace tpctrack
