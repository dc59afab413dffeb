// The promise that a cluster's id is unique in its event.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "tracker/records/event.hpp"

namespace tpctrack {

/// An id that two clusters have, if there is one. The columns may lie at any alignment.
std::optional<std::uint32_t> findRepeatedId(std::span<const ClusterColumns> blocks,
                                            std::span<const PadBlock> padBlocks = {});

}  // namespace tpctrack
