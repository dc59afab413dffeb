#include "component/protocol/distortion_values.hpp"

#include <xxhash.h>

#include <bit>

namespace tpctrack {

std::vector<float> valuesOf(const DistortionMap& map) {
  std::vector<float> values;
  values.reserve(3 * map.points().size());
  for (const Distortion& point : map.points()) values.insert(values.end(), {point.dr, point.drphi, point.dz});
  return values;
}

std::uint64_t distortionHash(const DistortionMap& map) {
  static_assert(std::endian::native == std::endian::little && sizeof(DistortionMap::Axes) == 9 * sizeof(float));
  const std::vector<float> values = valuesOf(map);
  return XXH3_64bits_withSeed(values.data(), values.size() * sizeof(float),
                              XXH3_64bits(&map.axes(), sizeof(DistortionMap::Axes)));
}

}  // namespace tpctrack
