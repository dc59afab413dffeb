// A distortion map together with the body that carries it.
#pragma once

#include <cstdint>
#include <memory>

#include "component/protocol/message.hpp"
#include "tracker/detector/distortion_map.hpp"

namespace tpctrack {

struct EncodedMap {
  std::uint64_t hash = 0;
  /// A v1::DistortionMap.
  Bytes body;
  std::shared_ptr<const DistortionMap> map;
};

/// Gives the one that this process holds already, if there is one. Null for null.
std::shared_ptr<const EncodedMap> encodeMap(std::shared_ptr<const DistortionMap> map);

/// Likewise. Throws std::runtime_error for a body that is no sound map, or not the one with that hash.
AttachedMap decodeMap(std::uint64_t hash, const Bytes& body);

/// Makes the message name the map, and carry it. Null does nothing.
void nameMap(const std::shared_ptr<const EncodedMap>& map, Message& message);

}  // namespace tpctrack
