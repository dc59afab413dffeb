// What a cluster finder may say of a cluster. Either flag widens its errors.
#pragma once

namespace tpctrack {

enum ReadoutFlag : unsigned char {
  /// Some of its charge fell beyond the pads, which pulls it inward.
  kReadoutEdge = 1U << 0U,
  /// It was cut out of a larger cluster.
  kReadoutSplit = 1U << 1U,
};

/// Beside those, on a cluster that a time frame's window carries to the next: a published track lists it.
inline constexpr unsigned char kReadoutTakenBefore = 1U << 2U;

}  // namespace tpctrack
