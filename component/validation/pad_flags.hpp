// From the flags of clusters by position to those of clusters by pad and time.
#pragma once

#include "tracker/records/pad_clusters.hpp"

namespace tpctrack {

/// From ReadoutFlag bits to PadFlag bits. A split cluster counts as split both ways.
constexpr unsigned padFlagsOf(unsigned readoutFlags) {
  return ((readoutFlags & kReadoutEdge) != 0 ? unsigned{kPadAtEdge} : 0U) |
         ((readoutFlags & kReadoutSplit) != 0 ? unsigned{kPadSplitInPad} | kPadSplitInTime : 0U);
}

}  // namespace tpctrack
