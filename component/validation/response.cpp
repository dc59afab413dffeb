#include "component/validation/response.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "component/validation/pad_flags.hpp"

namespace tpctrack::simulation {
namespace {

/// A track flatter to the row than this spreads its charge too thinly to give a cluster.
constexpr double kMaxSlope = 4;
/// For a detector that names none.
constexpr double kUsualMipCharge = 50;
constexpr double kMergePads = 2;
constexpr double kMergeZ = 1;

double sigma(const Resolution& c, double drift, double slope) {
  return std::sqrt(c[0] + c[1] * drift + (c[2] + c[3] * drift) * slope * slope);
}

}  // namespace

Response::Response(const Detector& detector, const SimulationOptions& options, const Readout& readout, Random& random)
    : detector_(detector),
      options_(options),
      readout_(readout),
      random_(random),
      mipCharge_(detector.mipCharge > 0 ? detector.mipCharge : kUsualMipCharge),
      rows_(detector.sliceCount() * detector.rows.size()) {
  for (const DeadRows& dead : detector.conditions.deadRows) {
    for (int row = dead.firstRow; row <= dead.lastRow; ++row) rowAt(dead.slice, row).dead = true;
  }
}

Response::Row& Response::rowAt(int slice, int row) { return rows_[slice * detector_.rows.size() + row]; }

double Response::halfLength(const PadRow& row) const {
  const double y = detector_.activeHalfWidth(row);
  return isCircular() ? row.x * std::asin(y / row.x) : y;
}

Crossing Response::alongRow(Crossing crossing) const {
  if (!isCircular()) return crossing;
  const double radius = detector_.rows[crossing.row].x;
  const double angle = std::asin(crossing.y / radius);
  const auto [px, py, pz] = crossing.momentum;
  crossing.y = radius * angle;
  crossing.momentum = {px * std::cos(angle) + py * std::sin(angle), py * std::cos(angle) - px * std::sin(angle), pz};
  return crossing;
}

/// The z that the conditions' drift scale and offset turn into the true one.
double Response::uncorrectedZ(double z, int slice) const {
  const int side = slice / detector_.slicesPerSide;
  const double padPlane = side == 0 ? detector_.driftLength : -detector_.driftLength;
  return padPlane + (z - detector_.conditions.zOffset.at(side) - padPlane) / detector_.conditions.driftScale.at(side);
}

double Response::driftInZ(double bins, int slice) const {
  const int side = slice / detector_.slicesPerSide;
  return (side == 0 ? bins : -bins) * readout_.driftVelocity * detector_.conditions.driftScale.at(side);
}

double Response::timeOf(double z, int slice) const {
  const double height = slice < detector_.slicesPerSide ? uncorrectedZ(z, slice) : -uncorrectedZ(z, slice);
  return (readout_.isContinuous ? 0 : readout_.triggerTime) + (detector_.driftLength - height) / readout_.driftVelocity;
}

std::optional<PadCluster> Response::toPads(const Hit& cluster, int slice, const PadRow& pads) const {
  const double pad = (slice < detector_.slicesPerSide ? cluster.y : -cluster.y) / pads.padWidth + (pads.pads - 1) / 2.0;
  const double time = timeOf(cluster.z, slice);
  const double lastTime = (readout_.isContinuous ? readout_.frameBins : kMaxFrameBins) - 1.0 / kPadSteps;
  if (pad < 0 || pad > pads.pads - 1 || time < 0 || time > lastTime) return std::nullopt;
  return PadCluster::of(pad, time, std::min<double>(cluster.charge, UINT16_MAX),
                        options_.flagClusters ? padFlagsOf(cluster.flags) : 0);
}

double Response::drawCharge(double mostLikely) {
  // The logarithm of a squared normal number follows Moyal's approximation to Landau's distribution.
  const double normal = random_.normal();
  return mostLikely * std::max(0.1, 1 - 0.2 * std::log(normal * normal + 1e-30));
}

bool Response::add(const Crossing& inSlice, std::int64_t particle, const Species& kind, double time) {
  const Crossing crossing = alongRow(inSlice);
  const PadRow& pads = detector_.rows[crossing.row];
  Row& row = rowAt(crossing.slice, crossing.row);
  const auto [px, py, pz] = crossing.momentum;
  const double pull = std::max(std::abs(crossing.y) - halfLength(pads), 0.0);
  const bool isBeside = pull > options_.edgePull || std::abs(inSlice.y) > detector_.halfWidth(pads);
  if (row.dead || isBeside || std::abs(py) > kMaxSlope * std::abs(px)) return false;
  if (random_.chance(options_.lostShare)) return false;

  const double drift = detector_.driftLength - std::abs(crossing.z);
  const double scale = options_.smearing * (random_.chance(options_.outlierShare) ? 3 : 1);
  const double y =
      crossing.y - std::copysign(pull, crossing.y) + scale * sigma(pads.resolutionY, drift, py / px) * random_.normal();
  const double z = crossing.z + scale * sigma(pads.resolutionZ, drift, pz / px) * random_.normal();
  if (std::abs(z) > detector_.driftLength) return false;
  const double delayedZ = z - driftInZ(time, crossing.slice);
  if (readout_.isContinuous && !toPads({y, delayedZ, 0, {}}, crossing.slice, pads)) return false;
  const double momentum = std::hypot(px, py, pz);
  const double path = pads.padLength * momentum / std::abs(px);
  const double charge = drawCharge(mipCharge_ * path * kind.charge * kind.charge * ionisation(momentum / kind.mass));
  row.clusters.push_back({y, delayedZ, charge, {0, particle}, pull > 0 ? std::uint8_t{kReadoutEdge} : std::uint8_t{0}});
  ++realClusters_;
  return true;
}

void Response::addNoise() {
  const double drifts =
      readout_.isContinuous ? readout_.frameBins * double{readout_.driftVelocity} / detector_.driftLength : 1;
  const int count =
      static_cast<int>(options_.noiseClusters * drifts) + random_.poisson(options_.noiseShare * realClusters_);
  for (int i = 0; i < count; ++i) {
    const int slice = random_.below(detector_.sliceCount());
    const int index = random_.below(static_cast<int>(detector_.rows.size()));
    const double y = halfLength(detector_.rows[index]) * random_.uniform(-1, 1);
    const int sign = slice < detector_.slicesPerSide ? 1 : -1;
    const double z = readout_.isContinuous ? sign * double{detector_.driftLength} -
                                                 driftInZ(random_.uniform(0, readout_.frameBins), slice)
                                           : random_.uniform(0, detector_.driftLength) * sign;
    Row& row = rowAt(slice, index);
    if (!row.dead) row.clusters.push_back({y, z, drawCharge(mipCharge_ / 2), {}});
  }
}

/// The clusters are sorted by z. Each merges at most once.
void Response::mergeClose(std::vector<Hit>& clusters, double padWidth) {
  for (auto first = clusters.begin(); first != clusters.end(); ++first) {
    for (auto second = first + 1; first->charge > 0 && second != clusters.end(); ++second) {
      if (second->z - first->z > kMergeZ) break;
      if (second->charge == 0 || std::abs(second->y - first->y) > kMergePads * padWidth) continue;
      const double charge = first->charge + second->charge;
      const double weight = second->charge / charge;
      ClusterOrigin origin{0, first->origin.particle, second->origin.particle};
      if (weight > 0.5) std::swap(origin.particle, origin.secondParticle);
      if (origin.particle == kNoParticle) std::swap(origin.particle, origin.secondParticle);
      const auto flags = static_cast<std::uint8_t>(unsigned{first->flags} | second->flags | kReadoutSplit);
      *first = {std::lerp(first->y, second->y, weight), std::lerp(first->z, second->z, weight), charge, origin, flags};
      second->charge = 0;
      break;
    }
  }
  std::erase_if(clusters, [](const Hit& cluster) { return cluster.charge == 0; });
}

std::vector<Response::Hit> Response::takeClusters(int slice, int row) {
  std::vector<Hit> clusters = std::exchange(rowAt(slice, row).clusters, {});
  std::ranges::stable_sort(clusters, {}, &Hit::z);
  if (options_.mergeClusters) mergeClose(clusters, detector_.rows[row].padWidth);
  return clusters;
}

void Response::finish(SimulatedPads& event) {
  addNoise();
  std::vector<std::pair<PadCluster, ClusterOrigin>> inRow;
  for (int slice = 0; slice < detector_.sliceCount(); ++slice) {
    SlicePads& pads = event.slices.emplace_back();
    for (int row = 0; row < std::ssize(detector_.rows); ++row) {
      inRow.clear();
      for (const Hit& hit : takeClusters(slice, row)) {
        if (const auto cluster = toPads(hit, slice, detector_.rows[row])) inRow.emplace_back(*cluster, hit.origin);
      }
      std::ranges::stable_sort(inRow, {}, [](const auto& entry) { return entry.first.timeSteps(); });
      for (auto& [cluster, origin] : inRow) {
        origin.cluster = event.truth.clusters.size();
        event.truth.clusters.push_back(origin);
        pads.add(row, cluster, origin.cluster);
      }
    }
  }
}

void Response::finish(SimulatedEvent& event) {
  addNoise();
  for (int slice = 0; slice < detector_.sliceCount(); ++slice) {
    SliceClusters& columns = event.slices.emplace_back();
    for (int row = 0; row < std::ssize(detector_.rows); ++row) {
      for (Hit& cluster : takeClusters(slice, row)) {
        cluster.origin.cluster = event.truth.clusters.size();
        event.truth.clusters.push_back(cluster.origin);
        const double depth = detector_.rows[row].x;
        const double x = isCircular() ? depth * std::cos(cluster.y / depth) : depth;
        const double y = isCircular() ? depth * std::sin(cluster.y / depth) : cluster.y;
        if (options_.flagClusters) columns.flags.push_back(cluster.flags);
        columns.add({cluster.origin.cluster, static_cast<std::uint32_t>(row), static_cast<float>(x),
                     static_cast<float>(y), static_cast<float>(uncorrectedZ(cluster.z, slice)),
                     static_cast<float>(cluster.charge)});
      }
    }
  }
}

}  // namespace tpctrack::simulation
