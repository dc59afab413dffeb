#include "component/validation/crossings.hpp"

#include <algorithm>
#include <numbers>

namespace tpctrack::simulation {
namespace {

/// The chord of an arc over its length.
double chordShare(double turn) { return turn == 0 ? 1 : std::sin(turn / 2) / (turn / 2); }

int sectorOf(const State& state, const Detector& detector) {
  return sectorAt(std::atan2(state.position[1], state.position[0]), detector);
}

/// `crossing` has its sector for a slice.
void addIfInGas(Crossing crossing, const Detector& detector, std::vector<Crossing>& crossings) {
  if (std::abs(crossing.z) >= detector.driftLength) return;
  if (crossing.z < 0) crossing.slice += detector.slicesPerSide;
  if (crossing.slice < detector.sliceCount()) crossings.push_back(crossing);
}

void addFlatCrossings(const Arc& arc, int sector, const Detector& detector, std::vector<Crossing>& crossings) {
  const auto& [from, to, curvature, path] = arc;
  const double alpha = detector.sliceAngle(sector);
  const double cosAlpha = std::cos(alpha);
  const double sinAlpha = std::sin(alpha);
  const double fromX = from.position[0] * cosAlpha + from.position[1] * sinAlpha;
  const double fromY = from.position[1] * cosAlpha - from.position[0] * sinAlpha;
  const double toX = to.position[0] * cosAlpha + to.position[1] * sinAlpha;
  const int begin = rowsBelow(fromX, detector);
  const int end = rowsBelow(toX, detector);
  const int direction = end > begin ? 1 : -1;
  const double sinFrom = std::sin(from.phi - alpha);
  const double cosFrom = std::cos(from.phi - alpha);
  // An arc that turns back runs along the rows, and leaves no cluster.
  if (cosFrom * direction <= 0) return;
  for (int gap = begin; gap != end; gap += direction) {
    const int row = std::min(gap, gap + direction);
    const double dx = detector.rows[row].x - fromX;
    const double sinPhi = std::clamp(sinFrom + curvature * dx, -1.0, 1.0);
    const double cosPhi = direction * std::sqrt(1 - sinPhi * sinPhi);
    const double dy = dx * (sinFrom + sinPhi) / (cosFrom + cosPhi);
    const double turn = std::asin(sinPhi * cosFrom - cosPhi * sinFrom);
    const double z = from.position[2] + std::tan(from.lambda) * std::hypot(dx, dy) / chordShare(turn);
    const Vector momentum{from.pt() * cosPhi, from.pt() * sinPhi, from.momentum * std::sin(from.lambda)};
    addIfInGas({sector, row, fromY + dy, z, momentum}, detector, crossings);
  }
}

/// The arc's ends lie on either side of the radius.
State findAtRadius(const Arc& arc, double radius) {
  // They leave 1e-7 of the arc.
  constexpr int kHalvings = 24;
  const bool startsInside = arc.from.radius() <= radius;
  double before = 0;
  double after = arc.path;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (before + after) / 2;
    ((advance(arc.from, arc.curvature, middle).radius() <= radius) == startsInside ? before : after) = middle;
  }
  return advance(arc.from, arc.curvature, after);
}

void addCircularCrossings(const Arc& arc, const Detector& detector, std::vector<Crossing>& crossings) {
  const int begin = rowsBelow(arc.from.radius(), detector);
  const int end = rowsBelow(arc.to.radius(), detector);
  const int direction = end > begin ? 1 : -1;
  for (int gap = begin; gap != end; gap += direction) {
    const int row = std::min(gap, gap + direction);
    State state = findAtRadius(arc, detector.rows[row].x);
    const int sector = sectorOf(state, detector);
    const double alpha = detector.sliceAngle(sector);
    const double y = state.position[1] * std::cos(alpha) - state.position[0] * std::sin(alpha);
    state.phi -= alpha;
    addIfInGas({sector, row, y, state.position[2], state.momentumVector()}, detector, crossings);
  }
}

}  // namespace

int sectorAt(double azimuth, const Detector& detector) {
  const double turns = azimuth / (2 * std::numbers::pi) - detector.firstSliceAngle / 360.0 + 2;
  return static_cast<int>(turns * detector.slicesPerSide) % detector.slicesPerSide;
}

int rowsBelow(double x, const Detector& detector) {
  return static_cast<int>(std::ranges::lower_bound(detector.rows, x, {}, &PadRow::x) - detector.rows.begin());
}

State advance(State state, double curvature, double path) {
  const double transverse = path * std::cos(state.lambda);
  const double turn = curvature * transverse;
  const double chord = transverse * chordShare(turn);
  state.position[0] += chord * std::cos(state.phi + turn / 2);
  state.position[1] += chord * std::sin(state.phi + turn / 2);
  state.position[2] += path * std::sin(state.lambda);
  state.phi += turn;
  return state;
}

void addCrossings(const Arc& arc, const Detector& detector, std::vector<Crossing>& crossings) {
  if (detector.rowShape == RowShape::kCircular) return addCircularCrossings(arc, detector, crossings);
  const int fromSector = sectorOf(arc.from, detector);
  const int toSector = sectorOf(arc.to, detector);
  addFlatCrossings(arc, fromSector, detector, crossings);
  if (toSector != fromSector) addFlatCrossings(arc, toSector, detector, crossings);
}

}  // namespace tpctrack::simulation
