#include "component/protocol/unpack.hpp"

#include <algorithm>

#include "tpctrack/v1/tracks.pb.h"

namespace tpctrack {
namespace {

constexpr int kCovarianceSize = 15;
constexpr int kPointCovarianceSize = 6;

std::vector<Collision> unpackCollisions(const v1::Collisions& from) {
  const int count = from.z_size();
  requireLength("collisions", count, from.x(), from.y(), from.chi2(), from.ndf(), from.track_count());
  requireLength("collisions", std::int64_t{count} * kPointCovarianceSize, from.covariance());
  const bool hasTimes = !from.time().empty();
  requireLength("collisions", hasTimes ? count : 0, from.time(), from.sigma_time());
  std::vector<Collision> collisions(count);
  for (int i = 0; i < count; ++i) {
    collisions[i] = {from.x(i),
                     from.y(i),
                     from.z(i),
                     {},
                     from.chi2(i),
                     from.ndf(i),
                     from.track_count(i),
                     hasTimes ? from.time(i) : 0,
                     hasTimes ? from.sigma_time(i) : 0};
    std::copy_n(from.covariance().begin() + std::ptrdiff_t{i} * kPointCovarianceSize, kPointCovarianceSize,
                collisions[i].covariance);
  }
  return collisions;
}

std::vector<Residual> unpackResiduals(const v1::Residuals& from, int count) {
  requireLength("residuals", count, from.y(), from.z(), from.sigma_y(), from.sigma_z());
  std::vector<Residual> residuals(count);
  for (int i = 0; i < count; ++i) residuals[i] = {from.y(i), from.z(i), from.sigma_y(i), from.sigma_z(i)};
  return residuals;
}

void addBeam(const v1::Tracks& from, StoredTracks& to) {
  requireLength("tracks", from.chi2_size(), from.mass(), from.charge_number(), from.collision());
  const std::vector<TrackParameters> beam = unpackParameters(from.beam(), from.chi2_size());
  to.hasBeam = true;
  to.collisions = unpackCollisions(from.collisions());
  for (int i = 0; i < from.chi2_size(); ++i) {
    if (from.collision(i) >= from.collisions().z_size()) {
      throw std::runtime_error("a track's collision is not among its collisions");
    }
    Track& track = to.records[i];
    track.beam = beam[i];
    track.mass = from.mass(i);
    track.chargeNumber = from.charge_number(i);
    track.collision = std::max(from.collision(i), -1);
  }
}

void addTimes(const v1::Tracks& from, std::vector<Track>& to) {
  requireLength("tracks", std::ssize(to), from.time(), from.sigma_time(), from.earliest_time(), from.latest_time());
  for (int i = 0; i < from.time_size(); ++i) {
    to[i].time = {from.time(i), from.sigma_time(i), from.earliest_time(i), from.latest_time(i)};
  }
}

}  // namespace

std::vector<TrackParameters> unpackParameters(const v1::TrackParameters& from, int count) {
  requireLength("track parameters", count, from.alpha(), from.x(), from.y(), from.z(), from.sin_phi(),
                from.tan_lambda(), from.q_over_pt());
  requireLength("track parameters", std::int64_t{count} * kCovarianceSize, from.covariance());
  std::vector<TrackParameters> helices(count);
  for (int i = 0; i < count; ++i) {
    helices[i] = {from.alpha(i),   from.x(i),          from.y(i),         from.z(i),
                  from.sin_phi(i), from.tan_lambda(i), from.q_over_pt(i), {}};
    std::copy_n(from.covariance().begin() + std::ptrdiff_t{i} * kCovarianceSize, kCovarianceSize,
                helices[i].covariance);
  }
  return helices;
}

void appendSegments(const v1::SliceOutput& from, StoredSegments& to) {
  requireLength("slice output", from.slice_size(), from.parent(), from.chi2(), from.cluster_count());
  requireLists("slice output", from.cluster_count(), from.cluster_id());
  const bool hasTimes = !from.time().empty();
  if (hasTimes) requireLength("slice output", from.slice_size(), from.time());
  const std::vector<TrackParameters> helices = unpackParameters(from.parameters(), from.slice_size());
  const auto earlier = static_cast<int>(to.records.size());
  auto firstCluster = static_cast<unsigned>(to.clusterIds.size());
  for (int i = 0; i < from.slice_size(); ++i) {
    if (from.parent(i) >= from.slice_size()) throw std::runtime_error("a segment's parent is not in its slice output");
    const int parent = from.parent(i) < 0 ? -1 : earlier + from.parent(i);
    to.records.push_back({from.slice(i), parent, firstCluster, from.cluster_count(i), from.chi2(i), helices[i],
                          hasTimes ? from.time(i) : 0});
    firstCluster += from.cluster_count(i);
  }
  to.clusterIds.insert(to.clusterIds.end(), from.cluster_id().begin(), from.cluster_id().end());
}

StoredTracks unpackTracks(const v1::Tracks& from) {
  requireLength("tracks", from.chi2_size(), from.ndf(), from.flags(), from.dca_xy(), from.dca_z(), from.de_dx(),
                from.cluster_count());
  requireLists("tracks", from.cluster_count(), from.cluster_id(), from.cluster_flags());
  const std::vector<TrackParameters> first = unpackParameters(from.first(), from.chi2_size());
  const std::vector<TrackParameters> last = unpackParameters(from.last(), from.chi2_size());
  StoredTracks tracks{{},
                      {from.cluster_id().begin(), from.cluster_id().end()},
                      {from.cluster_flags().begin(), from.cluster_flags().end()}};
  tracks.records.reserve(from.chi2_size());
  unsigned firstCluster = 0;
  for (int i = 0; i < from.chi2_size(); ++i) {
    tracks.records.push_back({first[i],
                              last[i],
                              from.chi2(i),
                              from.ndf(i),
                              firstCluster,
                              from.cluster_count(i),
                              from.flags(i),
                              from.dca_xy(i),
                              from.dca_z(i),
                              from.de_dx(i),
                              {},
                              0,
                              0,
                              -1,
                              {}});
    firstCluster += from.cluster_count(i);
  }
  if (from.has_beam()) addBeam(from, tracks);
  if (!from.time().empty()) addTimes(from, tracks.records);
  if (from.has_residuals()) tracks.residuals = unpackResiduals(from.residuals(), from.cluster_id_size());
  return tracks;
}

}  // namespace tpctrack
