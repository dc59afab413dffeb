// The conditions that a recording's events name.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "tracker/detector/distortion_map.hpp"

namespace tpctrack {

struct Message;

struct StoredConditions {
  std::optional<float> driftVelocity;
  std::optional<std::uint64_t> mapHash;
  /// Null too if the recording has lost it.
  std::shared_ptr<const DistortionMap> map;

  /// The map, or null if none is named. Throws std::runtime_error if it is lost.
  [[nodiscard]] const DistortionMap* neededMap() const;
};

StoredConditions unpackConditions(const Message& message);

}  // namespace tpctrack
