#include "component/validation/matching.hpp"

#include <algorithm>
#include <bitset>
#include <map>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>

#include "component/validation/by_id.hpp"
#include "component/validation/each_cluster.hpp"

namespace tpctrack {
namespace {

constexpr std::size_t kMinPurityPercent = 90;

using RowSet = std::bitset<kMaxRows + 1>;

/// Particles are indices into the truth's list, or -1.
struct KnownCluster {
  std::uint32_t id;
  std::uint32_t row;
  int particle = -1;
  int secondParticle = -1;
  bool onTrueTrack = false;
};

KnownCluster& findCluster(ById<KnownCluster>& clusters, std::uint32_t id) {
  if (KnownCluster* found = clusters.find(id)) return *found;
  throw std::runtime_error("its tracks or truth name cluster " + std::to_string(id) + ", which its input lacks");
}

ById<KnownCluster> labelClusters(const QaEvent& event) {
  const EventClusters given{event.blocks, event.padBlocks};
  std::vector<KnownCluster> unlabelled;
  unlabelled.reserve(given.count());
  given.forEachPlace([&](const ClusterPlace& place) {
    unlabelled.push_back({place.id, std::min<std::uint32_t>(place.row, kMaxRows)});
  });
  ById clusters(std::move(unlabelled));
  std::unordered_map<std::int64_t, int> indices;
  int index = 0;
  for (const TrueParticle& particle : event.truth.particles) indices[particle.id] = index++;
  const auto indexOf = [&](std::int64_t id) { return indices.try_emplace(id, -1).first->second; };
  for (const ClusterOrigin& origin : event.truth.clusters) {
    KnownCluster& cluster = findCluster(clusters, origin.cluster);
    cluster.particle = indexOf(origin.particle);
    cluster.secondParticle = indexOf(origin.secondParticle);
  }
  return clusters;
}

/// The particle that gave nearly all of the clusters, or -1. A merged cluster counts for both of its particles.
int commonParticle(const std::vector<KnownCluster*>& clusters) {
  std::map<int, std::size_t> votes;
  for (const KnownCluster* cluster : clusters) {
    if (cluster->particle >= 0) ++votes[cluster->particle];
    if (cluster->secondParticle >= 0 && cluster->secondParticle != cluster->particle) ++votes[cluster->secondParticle];
  }
  const auto best = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return best != votes.end() && 100 * best->second >= kMinPurityPercent * clusters.size() ? best->first : -1;
}

}  // namespace

RowThresholds::RowThresholds(const Detector& detector) {
  const auto scaled = [&](int most, int of48Rows) {
    // Fewer than three clusters make no helix.
    return std::clamp(static_cast<int>(detector.rows.size()) * of48Rows / 48, 3, most);
  };
  findable = scaled(70, 25);
  found = scaled(29, 15);
  fit = scaled(120, 40);
}

EventMatch matchEvent(const QaEvent& event, const RowThresholds& thresholds) {
  ById<KnownCluster> clusters = labelClusters(event);
  EventMatch match{std::vector<ParticleMatch>(event.truth.particles.size()), {}, clusters.all().size(), 0};
  std::vector<RowSet> rows(match.particles.size());
  for (const KnownCluster& cluster : clusters.all()) {
    if (cluster.particle >= 0) rows[cluster.particle].set(cluster.row);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) match.particles[i].rows = static_cast<int>(rows[i].count());

  std::vector<KnownCluster*> used;
  for (const Track& track : event.tracks) {
    used.clear();
    for (unsigned i = track.firstCluster; i < track.firstCluster + track.clusterCount; ++i) {
      if ((event.trackClusterFlags[i] & kClusterUsed) != 0)
        used.push_back(&findCluster(clusters, event.trackClusterIds[i]));
    }
    const int index = commonParticle(used);
    match.tracks.push_back(std::ssize(used) < thresholds.found ? TrackVerdict::kTooShort
                           : index < 0                         ? TrackVerdict::kFake
                                                               : TrackVerdict::kTrue);
    if (index >= 0) ++match.particles[index].trueTracks;
    if (match.tracks.back() != TrackVerdict::kTrue) continue;
    RowSet onTrack;
    for (KnownCluster* cluster : used) {
      if (cluster->particle == index || cluster->secondParticle == index) onTrack.set(cluster->row);
      cluster->onTrueTrack = true;
    }
    ParticleMatch& particle = match.particles[index];
    if (const auto rows = static_cast<int>(onTrack.count()); rows >= particle.rowsOnBestTrack) {
      particle.bestTrack = static_cast<int>(match.tracks.size()) - 1;
      particle.rowsOnBestTrack = rows;
    }
  }
  match.clustersOnTrueTracks = std::ranges::count(clusters.all(), true, &KnownCluster::onTrueTrack);
  return match;
}

}  // namespace tpctrack
