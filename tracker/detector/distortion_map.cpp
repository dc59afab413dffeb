#include "tracker/detector/distortion_map.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>
#include <sstream>
#include <stdexcept>

#include "tracker/detector/extent.hpp"

namespace tpctrack {
namespace {

std::atomic<std::uint64_t> mapsMade{0};

void checkAxis(const char* name, const GridAxis& axis, float lowest) {
  // cm. Nearer points would overflow the kernels' scale.
  constexpr float kShortest = 0.01F;
  if (axis.count >= 2 && axis.first >= lowest && axis.last <= 2 * kMaxCoordinate &&
      axis.last - axis.first >= kShortest) {
    return;
  }
  std::ostringstream message;
  message << "the distortion map has " << axis.count << " values of " << name << " from " << axis.first << " to "
          << axis.last << ", not two or more that rise within " << lowest << " to " << 2 * kMaxCoordinate << " cm";
  throw std::invalid_argument(message.str());
}

}  // namespace

DistortionMap::DistortionMap(const Axes& axes, std::vector<Distortion> points)
    : axes_(axes), points_(std::move(points)), serial_(++mapsMade) {
  checkAxis("r", axes.r, 0);
  checkAxis("z", axes.height, -2 * kMaxCoordinate);
  if (axes.sides < 1 || axes.sides > 2 || axes.phiCount < 1 || !(std::abs(axes.firstPhi) < 4 * std::numbers::pi)) {
    throw std::invalid_argument("the distortion map needs one or two sides, and values of phi in radians");
  }
  if (points_.size() > kMaxDistortionPoints) {
    throw std::invalid_argument("the distortion map has more than the limit of " +
                                std::to_string(kMaxDistortionPoints) + " points");
  }
  if (1.0 * axes.sides * axes.r.count * axes.phiCount * axes.height.count != static_cast<double>(points_.size())) {
    throw std::invalid_argument("the distortion map is not a full grid");
  }
  for (Distortion& point : points_) {
    point.unused = 0;
    for (const float value : {point.dr, point.drphi, point.dz}) {
      if (std::abs(value) <= kMaxDistortion) continue;
      std::ostringstream message;
      message << "a distortion is " << value << ", not a number within " << kMaxDistortion << " cm of 0";
      throw std::invalid_argument(message.str());
    }
  }
}

Distortion DistortionMap::at(int side, double r, double phi, double z) const {
  const GridPlace inR = axes_.r.locate(r);
  const GridPlace inHeight = axes_.height.locate(side == 0 ? z : -z);
  const double laps = (phi - axes_.firstPhi) / (2 * std::numbers::pi);
  const double inPhi = (laps - std::floor(laps)) * axes_.phiCount;
  const int phiBelow = std::min(static_cast<int>(inPhi), axes_.phiCount - 1);

  Distortion sum{};
  for (const int i : {0, 1}) {
    for (const int j : {0, 1}) {
      for (const int k : {0, 1}) {
        const auto share = [](int above, double weight) { return above == 1 ? weight : 1 - weight; };
        const auto weight =
            static_cast<float>(share(i, inR.weight) * share(j, inPhi - phiBelow) * share(k, inHeight.weight));
        const int ring = std::min(side, axes_.sides - 1) * axes_.r.count + inR.below + i;
        const Distortion& point =
            points_[(ring * axes_.phiCount + (phiBelow + j) % axes_.phiCount) * axes_.height.count + inHeight.below +
                    k];
        sum = {sum.dr + weight * point.dr, sum.drphi + weight * point.drphi, sum.dz + weight * point.dz, 0};
      }
    }
  }
  return sum;
}

}  // namespace tpctrack
