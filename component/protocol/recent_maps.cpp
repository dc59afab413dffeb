#include "component/protocol/recent_maps.hpp"

#include <algorithm>
#include <utility>

#include "component/protocol/encoded_map.hpp"

namespace tpctrack {

std::optional<Message> SentMaps::dueBefore(const Message& message) const {
  const std::shared_ptr<const EncodedMap>& needed = message.distortions.map;
  if (!needed || std::ranges::find(hashes_, needed->hash) != hashes_.end()) return std::nullopt;
  Message map = makeMessage(v1::TOPIC_DISTORTION_MAP, message.run(), v1::DistortionMap::default_instance());
  map.envelope.mutable_conditions()->set_distortions(needed->hash);
  map.body = needed->body;
  return map;
}

void SentMaps::add(const Message& map) {
  if (hashes_.size() == kRecentMaps) hashes_.erase(hashes_.begin());
  hashes_.push_back(map.envelope.conditions().distortions());
}

void ReceivedMaps::keep(const Message& map) {
  AttachedMap decoded = decodeMap(map.envelope.conditions().distortions(), map.body);
  std::erase_if(maps_, [&](const AttachedMap& known) { return known.map == decoded.map; });
  if (maps_.size() == kRecentMaps) maps_.erase(maps_.begin());
  maps_.push_back(std::move(decoded));
}

void ReceivedMaps::attach(Message& message) {
  const v1::Conditions& named = message.envelope.conditions();
  if (!named.has_distortions()) return;
  for (AttachedMap& known : maps_) {
    if (known.map->hash == named.distortions()) message.distortions = {known.map, std::exchange(known.newBytes, 0)};
  }
}

}  // namespace tpctrack
