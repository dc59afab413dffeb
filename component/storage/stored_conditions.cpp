#include "component/storage/stored_conditions.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "component/protocol/encoded_map.hpp"

namespace tpctrack {

const DistortionMap* StoredConditions::neededMap() const {
  if (!mapHash || map) return map.get();
  throw std::runtime_error(fmt::format("it needs the distortion map {:016x}, which the recording lacks", *mapHash));
}

StoredConditions unpackConditions(const Message& message) {
  const v1::Conditions& named = message.envelope.conditions();
  StoredConditions conditions;
  if (named.has_drift_velocity()) conditions.driftVelocity = named.drift_velocity();
  if (named.has_distortions()) conditions.mapHash = named.distortions();
  if (message.distortions.map) conditions.map = message.distortions.map->map;
  return conditions;
}

}  // namespace tpctrack
