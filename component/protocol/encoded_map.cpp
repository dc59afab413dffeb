#include "component/protocol/encoded_map.hpp"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <mutex>
#include <stdexcept>

#include "component/protocol/distortion_values.hpp"

namespace tpctrack {
namespace {

constexpr std::size_t kPointBytes = 3 * sizeof(float);
/// The rest is ample for the grid's fields.
constexpr std::size_t kMaxMapBodyBytes = kMaxDistortionPoints * kPointBytes + 1024;

/// So that a map takes its memory once, however many sessions have brought it.
class LiveMaps {
 public:
  template <class Make>
  std::shared_ptr<const EncodedMap> findOrMake(std::uint64_t hash, Make make) {
    const std::lock_guard lock(mutex_);
    std::erase_if(maps_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<const EncodedMap> map = maps_[hash].lock();
    if (!map) maps_[hash] = map = std::make_shared<const EncodedMap>(make());
    return map;
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::weak_ptr<const EncodedMap>> maps_;
};

LiveMaps& liveMaps() {
  static LiveMaps maps;
  return maps;
}

Bytes serialiseMap(const DistortionMap& map) {
  const DistortionMap::Axes& axes = map.axes();
  v1::DistortionMap body;
  body.set_sides(axes.sides);
  body.set_first_r(axes.r.first);
  body.set_last_r(axes.r.last);
  body.set_r_count(axes.r.count);
  body.set_first_phi(axes.firstPhi);
  body.set_phi_count(axes.phiCount);
  body.set_first_height(axes.height.first);
  body.set_last_height(axes.height.last);
  body.set_height_count(axes.height.count);
  const std::vector<float> values = valuesOf(map);
  body.set_values(values.data(), values.size() * sizeof(float));
  return serialise(body);
}

std::shared_ptr<const DistortionMap> parseMap(const Bytes& bytes) {
  if (bytes.size() > kMaxMapBodyBytes) {
    throw std::runtime_error(fmt::format("it has more than the limit of {} points", kMaxDistortionPoints));
  }
  v1::DistortionMap body;
  if (!body.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || body.values().size() % kPointBytes != 0) {
    throw std::runtime_error("the body is not a valid tpctrack.v1.DistortionMap");
  }
  std::vector<Distortion> points(body.values().size() / kPointBytes);
  for (std::size_t i = 0; i < points.size(); ++i) std::memcpy(&points[i], &body.values()[i * kPointBytes], kPointBytes);
  const DistortionMap::Axes axes{static_cast<int>(body.sides()),
                                 {body.first_r(), body.last_r(), static_cast<int>(body.r_count())},
                                 body.first_phi(),
                                 static_cast<int>(body.phi_count()),
                                 {body.first_height(), body.last_height(), static_cast<int>(body.height_count())}};
  try {
    return std::make_shared<const DistortionMap>(axes, std::move(points));
  } catch (const std::invalid_argument& fault) {
    throw std::runtime_error(fault.what());
  }
}

}  // namespace

std::shared_ptr<const EncodedMap> encodeMap(std::shared_ptr<const DistortionMap> map) {
  if (!map) return nullptr;
  const std::uint64_t hash = distortionHash(*map);
  return liveMaps().findOrMake(hash, [&] { return EncodedMap{hash, serialiseMap(*map), std::move(map)}; });
}

AttachedMap decodeMap(std::uint64_t hash, const Bytes& body) {
  AttachedMap decoded;
  decoded.map = liveMaps().findOrMake(hash, [&] {
    const std::shared_ptr<const DistortionMap> map = parseMap(body);
    if (const std::uint64_t found = distortionHash(*map); found != hash) {
      throw std::runtime_error(fmt::format("its contents have the hash {:016x}", found));
    }
    decoded.newBytes = body.size();
    return EncodedMap{hash, body, map};
  });
  return decoded;
}

void nameMap(const std::shared_ptr<const EncodedMap>& map, Message& message) {
  if (!map) return;
  message.envelope.mutable_conditions()->set_distortions(map->hash);
  message.distortions = {map};
}

}  // namespace tpctrack
