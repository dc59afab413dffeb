#include "component/validation/distorted_crossings.hpp"

#include <algorithm>
#include <cmath>

namespace tpctrack::simulation {
namespace {

/// cm: a hundredth of a good resolution.
constexpr double kNearEnough = 1e-4;
constexpr int kMaxIterations = 50;

struct Seen {
  double r;
  double phi;
  double z;
};

/// The position that the map moves to the state's.
Seen whereSeen(const State& state, int side, const DistortionMap& map) {
  const Seen real{state.radius(), std::atan2(state.position[1], state.position[0]), state.position[2]};
  Seen seen = real;
  for (int i = 0; i < kMaxIterations; ++i) {
    const Distortion by = map.at(side, seen.r, seen.phi, seen.z);
    const Seen last = seen;
    seen.r = std::max(real.r - by.dr, 1.0);
    seen.phi = real.phi - by.drphi / seen.r;
    seen.z = real.z - by.dz;
    const double step = std::abs(seen.r - last.r) + seen.r * std::abs(seen.phi - last.phi) + std::abs(seen.z - last.z);
    if (step < kNearEnough) break;
  }
  return seen;
}

/// The arc as one side's pads see it.
class SeenArc {
 public:
  SeenArc(const Arc& arc, int side, const Detector& detector)
      : arc_(arc),
        side_(side),
        detector_(detector),
        from_(whereSeen(arc.from, side, *detector.distortions)),
        to_(whereSeen(arc.to, side, *detector.distortions)) {}

  void addTo(std::vector<Crossing>& crossings) const {
    const int fromSector = sectorAt(from_.phi, detector_);
    const int toSector = sectorAt(to_.phi, detector_);
    addInSector(fromSector, crossings);
    if (toSector != fromSector) addInSector(toSector, crossings);
  }

 private:
  /// What PadRow::x is of a row.
  [[nodiscard]] double depthOf(const Seen& seen, double alpha) const {
    return detector_.rowShape == RowShape::kCircular ? seen.r : seen.r * std::cos(seen.phi - alpha);
  }

  void addInSector(int sector, std::vector<Crossing>& crossings) const {
    const double alpha = detector_.sliceAngle(sector);
    const double fromDepth = depthOf(from_, alpha);
    const double toDepth = depthOf(to_, alpha);
    const int begin = rowsBelow(fromDepth, detector_);
    const int end = rowsBelow(toDepth, detector_);
    const int direction = end > begin ? 1 : -1;
    for (int gap = begin; gap != end; gap += direction) {
      const int row = std::min(gap, gap + direction);
      const double depth = detector_.rows[row].x;
      // By false position, between two paths that end on either side of the row.
      std::array paths{0.0, arc_.path};
      std::array misses{fromDepth - depth, toDepth - depth};
      State state{};
      Seen seen{};
      for (int i = 0; i < kMaxIterations; ++i) {
        const double path = std::lerp(paths[0], paths[1], misses[0] / (misses[0] - misses[1]));
        state = advance(arc_.from, arc_.curvature, path);
        seen = whereSeen(state, side_, *detector_.distortions);
        const double miss = depthOf(seen, alpha) - depth;
        if (std::abs(miss) < kNearEnough) break;
        const std::size_t replaced = (miss < 0) == (misses[0] < 0) ? 0 : 1;
        paths.at(replaced) = path;
        misses.at(replaced) = miss;
      }
      const double z = state.position[2];
      if ((z < 0) != (side_ == 1) || std::abs(z) >= detector_.driftLength || state.radius() < detector_.gasRadius)
        continue;
      state.phi -= alpha;
      crossings.push_back({sector + side_ * detector_.slicesPerSide, row, seen.r * std::sin(seen.phi - alpha), seen.z,
                           state.momentumVector()});
    }
  }

  const Arc& arc_;
  int side_;
  const Detector& detector_;
  Seen from_;
  Seen to_;
};

}  // namespace

void addDistortedCrossings(const Arc& arc, const Detector& detector, std::vector<Crossing>& crossings) {
  const int fromSide = arc.from.position[2] < 0 ? 1 : 0;
  const int toSide = arc.to.position[2] < 0 ? 1 : 0;
  if (fromSide < detector.sides) SeenArc(arc, fromSide, detector).addTo(crossings);
  if (toSide != fromSide && toSide < detector.sides) SeenArc(arc, toSide, detector).addTo(crossings);
}

}  // namespace tpctrack::simulation
