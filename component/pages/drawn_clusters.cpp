#include "component/pages/drawn_clusters.hpp"

#include <cmath>

#include "component/validation/each_cluster.hpp"

namespace tpctrack {
namespace {

bool isInRange(float cm) { return std::abs(cm) <= kMaxCoordinate; }

const DistortionMap* mapOf(const StoredEvent& event, const Detector& detector) {
  return event.conditions.mapHash && event.hasClusters() ? event.conditions.neededMap() : detector.distortions.get();
}

}  // namespace

DrawnClusters::DrawnClusters(const StoredEvent& event, const Detector& detector, const std::optional<FrameView>& view)
    : event_(event),
      detector_(detector),
      view_(view),
      distortions_(mapOf(event, detector)),
      points_(findPoints()),
      idsRepeat_(points_.idsRepeat()) {}

std::vector<DrawnClusters::Point> DrawnClusters::findPoints() {
  std::vector<Point> points;
  for (const ClusterColumns& block : event_.blocks) {
    const bool isSound = !view_ && block.slice < static_cast<std::uint32_t>(detector_.sliceCount());
    for (std::uint32_t i = 0; i < block.count; ++i) {
      if (isSound && isInRange(block.x[i]) && isInRange(block.y[i]) && isInRange(block.z[i])) {
        points.push_back(
            {block.id[i], static_cast<std::uint16_t>(block.slice), false, block.x[i], block.y[i], block.z[i]});
      } else {
        ++outOfRange_;
      }
    }
  }
  for (const PadBlock& block : event_.padBlocks) addPoints(block, points);
  return points;
}

void DrawnClusters::addPoints(const PadBlock& block, std::vector<Point>& points) {
  if (findFault(event_.readout, detector_) || findFault(block, detector_, event_.readout)) {
    outOfRange_ += block.count;
    return;
  }
  const auto slice = static_cast<std::uint16_t>(block.slice);
  const float sign = slice < detector_.slicesPerSide ? 1 : -1;
  const bool isCircular = detector_.rowShape == RowShape::kCircular;
  forEachPadCluster(block, [&](std::uint32_t i, std::uint32_t rowIndex) {
    const PadCluster cluster = at(block.clusters, i);
    if (view_ && !view_->mayShow(cluster.time())) return;
    const PadRow& row = detector_.rows[rowIndex];
    const float along = sign * (cluster.pad() - static_cast<float>(row.pads - 1) / 2) * row.padWidth;
    points.push_back({block.idOf(i), slice, false, isCircular ? row.x * std::cos(along / row.x) : row.x,
                      isCircular ? row.x * std::sin(along / row.x) : along,
                      view_ ? cluster.time() : zOf(slice, cluster.time() - event_.readout.triggerTime)});
  });
}

float DrawnClusters::zOf(int slice, float binsOfDrift) const {
  const float height = detector_.driftLength - binsOfDrift * event_.readout.driftVelocity;
  return slice < detector_.slicesPerSide ? height : -height;
}

void DrawnClusters::add(const Point& point, float time) {
  const int side = point.slice < detector_.slicesPerSide ? 0 : 1;
  const Conditions& conditions = detector_.conditions;
  const double padPlane = zOf(point.slice, 0);
  const double measured = view_ ? zOf(point.slice, point.zOrTime - time) : point.zOrTime;
  double z = padPlane + (measured - padPlane) * conditions.driftScale.at(side) + conditions.zOffset.at(side);
  double r = std::hypot(point.x, point.y);
  double phi = detector_.sliceAngle(point.slice) + std::atan2(point.y, point.x);
  if (distortions_ != nullptr && r > 0 && std::isfinite(z)) {
    const Distortion shift = distortions_->at(side, r, phi, z);
    phi += shift.drphi / r;
    r += shift.dr;
    z += shift.dz;
  }
  for (const double value : {r * std::cos(phi), r * std::sin(phi), z}) xyz_.push_back(static_cast<float>(value));
}

template <class Visit>
void DrawnClusters::forEachOf(const Track& track, Visit visit) {
  const StoredTracks& tracks = *event_.tracks;
  if (idsRepeat_ || tracks.clusterIds.empty() || (view_ && !view_->mayTouch(track))) return;
  for (std::size_t i = track.firstCluster; i < track.firstCluster + track.clusterCount; ++i) {
    if (Point* point = points_.find(tracks.clusterIds[i])) visit(*point, tracks.clusterFlags[i]);
  }
}

std::size_t DrawnClusters::claim(const Track& track) {
  std::size_t count = 0;
  forEachOf(track, [&](Point& point, std::uint8_t /*flags*/) {
    point.onTrack = true;
    ++count;
  });
  return count;
}

void DrawnClusters::addTrack(const Track& track) {
  forEachOf(track, [&](const Point& point, std::uint8_t flags) {
    add(point, track.time.time);
    flags_.push_back(flags);
  });
  trackEnds_.push_back(static_cast<std::uint32_t>(flags_.size()));
}

bool DrawnClusters::isFree(const Point& point) const {
  return !point.onTrack && (!view_ || view_->showsFree(point.zOrTime));
}

std::size_t DrawnClusters::countFree() const {
  return std::ranges::count_if(points_.all(), [&](const Point& point) { return isFree(point); });
}

void DrawnClusters::addFree(std::size_t every) {
  for (std::size_t count = 0; const Point& point : points_.all()) {
    if (isFree(point) && count++ % every == 0) add(point, view_ ? view_->freeTime() : 0);
  }
}

}  // namespace tpctrack
