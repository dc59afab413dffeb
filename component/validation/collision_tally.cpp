#include "component/validation/collision_tally.hpp"

#include <algorithm>
#include <cmath>

#include "component/validation/tally.hpp"

namespace tpctrack {
namespace {

constexpr int kMinFindablePrimaries = 5;
/// cm in z. The first leaves room for rounded truth, and for the prompt decays that a generator calls primary.
constexpr float kSameVertex = 0.02F;
constexpr float kMaxCollisionDistance = 1;
constexpr float kMaxCollisionBins = 2;

struct TrueCollision {
  std::array<float, 3> vertex;
  /// In bins; 0 in a triggered event, as a listed collision's is.
  float time;
  /// Indices into the truth's particles.
  std::vector<std::size_t> findablePrimaries{};
  int listedAs = -1;
};

/// By rising z, or in a time frame by rising time.
std::vector<TrueCollision> findTrueCollisions(const QaEvent& event, const EventMatch& match,
                                              const RowThresholds& thresholds) {
  const Truth& truth = event.truth;
  const bool isFrame = event.readout.isContinuous;
  std::vector<std::size_t> primaries;
  const auto zOf = [&](std::size_t i) { return truth.particles[i].vertex[2]; };
  const auto numberOf = [&](std::size_t i) { return isFrame ? truth.particles[i].collision : 0; };
  const auto areApart = [&](std::size_t a, std::size_t b) {
    return isFrame ? numberOf(a) != numberOf(b) : zOf(b) - zOf(a) > kSameVertex;
  };
  for (std::size_t i = 0; i < truth.particles.size(); ++i) {
    const TrueParticle& particle = truth.particles[i];
    if (particle.primary && std::isfinite(zOf(i) + particle.time) && numberOf(i) != kUnknownCollision)
      primaries.push_back(i);
  }
  std::ranges::stable_sort(primaries, {}, [&](std::size_t i) { return std::pair(numberOf(i), zOf(i)); });
  std::vector<TrueCollision> collisions;
  for (auto from = primaries.begin(); from != primaries.end();) {
    auto to = std::adjacent_find(from, primaries.end(), areApart);
    if (to != primaries.end()) ++to;
    const TrueParticle& middle = truth.particles[from[(to - from) / 2]];
    collisions.push_back({middle.vertex, isFrame ? middle.time : 0});
    for (; from != to; ++from) {
      if (isFindablePrimary(truth.particles[*from], match.particles[*from], thresholds)) {
        collisions.back().findablePrimaries.push_back(*from);
      }
    }
  }
  std::ranges::stable_sort(collisions, {}, &TrueCollision::time);
  return collisions;
}

bool isFindable(const TrueCollision& collision) {
  return std::ssize(collision.findablePrimaries) >= kMinFindablePrimaries;
}

/// One to one: the findable ones choose first, and the nearest pairs first among those. Returns the number of pairs.
std::size_t pairCollisions(std::vector<TrueCollision>& truth, std::span<const Collision> listed, bool isFrame) {
  struct Candidate {
    bool tooSmall;
    float distance;
    std::size_t truth;
    std::size_t listed;
    auto operator<=>(const Candidate&) const = default;
  };
  std::vector<Candidate> candidates;
  for (std::size_t j = 0; j < listed.size(); ++j) {
    const auto inZ = [&](const TrueCollision& collision) { return collision.vertex[2] - listed[j].z; };
    // Along the coordinate by which they are sorted, as a share of the distance allowed.
    const auto offset = [&](const TrueCollision& collision) {
      return isFrame ? (collision.time - listed[j].time) / kMaxCollisionBins : inZ(collision) / kMaxCollisionDistance;
    };
    for (auto near = std::ranges::upper_bound(truth, -1.0F, {}, offset); near != truth.end() && offset(*near) < 1;
         ++near) {
      const float distance = std::abs(inZ(*near));
      if (distance < kMaxCollisionDistance)
        candidates.push_back({!isFindable(*near), distance, std::size_t(near - truth.begin()), j});
    }
  }
  std::ranges::sort(candidates);
  std::vector<bool> taken(listed.size());
  for (const Candidate& candidate : candidates) {
    if (taken[candidate.listed] || truth[candidate.truth].listedAs >= 0) continue;
    taken[candidate.listed] = true;
    truth[candidate.truth].listedAs = static_cast<int>(candidate.listed);
  }
  return std::count(taken.begin(), taken.end(), true);
}

}  // namespace

void CollisionTally::add(const QaEvent& event, const EventMatch& match, const RowThresholds& thresholds) {
  if (!event.hasBeam) return;
  std::vector<TrueCollision> truth = findTrueCollisions(event, match, thresholds);
  listed_ += event.collisions.size();
  surplus_ += event.collisions.size() - pairCollisions(truth, event.collisions, event.readout.isContinuous);
  for (const TrueCollision& collision : truth) {
    if (!isFindable(collision)) continue;
    findable_.push_back({static_cast<int>(collision.findablePrimaries.size()), collision.listedAs >= 0});
    if (collision.listedAs >= 0) {
      const Collision& listed = event.collisions[collision.listedAs];
      addFound(listed, collision.vertex);
      if (event.readout.isContinuous) {
        timeDifferences_.push_back(listed.time - collision.time);
        timePulls_.push_back(timeDifferences_.back() / listed.sigmaTime);
      }
    }
    for (const std::size_t particle : collision.findablePrimaries) {
      const int best = match.particles[particle].bestTrack;
      if (best < 0) continue;
      ++tracks_;
      const int named = event.tracks[best].collision;
      if (named >= 0) ++(named == collision.listedAs ? rightTracks_ : wrongTracks_);
    }
  }
}

void CollisionTally::addFound(const Collision& listed, const std::array<float, 3>& vertex) {
  const std::array position{listed.x, listed.y, listed.z};
  for (std::size_t i = 0; i < position.size(); ++i) {
    differences_.at(i).push_back(position.at(i) - vertex.at(i));
    pulls_.at(i).push_back(differences_.at(i).back() / std::sqrt(listed.covariance[i * (i + 3) / 2]));
  }
}

std::vector<Figure> CollisionTally::figures() const {
  std::vector<Figure> figures{{"collisions.findable", findable_.size()},
                              {"collisions.found_percent", percent(pulls_[0].size(), findable_.size())},
                              {"collisions.surplus_percent", percent(surplus_, listed_)},
                              {"collisions.right_tracks_percent", percent(rightTracks_, tracks_)},
                              {"collisions.wrong_tracks_percent", percent(wrongTracks_, tracks_)}};
  for (std::size_t i = 0; i < pulls_.size(); ++i) {
    const std::string axis(1, "xyz"[i]);
    figures.push_back({"collisions." + axis + "_resolution_mm", 10 * widthAboutZero(differences_.at(i))});
    figures.push_back({"collisions.pull_" + axis, widthAboutZero(pulls_.at(i))});
  }
  return figures;
}

std::vector<Figure> CollisionTally::timeFigures() const {
  return {{"collisions.time_resolution_bins", widthAboutZero(timeDifferences_)},
          {"collisions.pull_time", widthAboutZero(timePulls_)}};
}

}  // namespace tpctrack
