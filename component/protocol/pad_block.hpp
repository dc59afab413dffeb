// Clusters by pad and time, and their readout, between messages and the tracker's records.
#pragma once

#include <optional>
#include <string>

#include "tpctrack/v1/clusters.pb.h"
#include "tracker/records/pad_clusters.hpp"

namespace tpctrack {

inline bool holdsPads(const v1::ClusterBlock& block) { return block.encoding() == v1::COLUMN_ENCODING_PADS; }

/// Says what is wrong if the columns of a block that holds pads do not fit together.
std::optional<std::string> findPadColumnFault(const v1::ClusterBlock& block);

/// Points into the block, whose columns must fit together.
PadBlock viewPads(const v1::ClusterBlock& block);

/// Sets the slice, the encoding and the columns of a block that has none. Source and part are the caller's to set.
void packPads(const PadBlock& from, v1::ClusterBlock& to);

Readout unpackReadout(const v1::Readout& readout);
v1::Readout packReadout(const Readout& readout);

}  // namespace tpctrack
