#include "component/validation/qa.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "component/validation/momentum.hpp"

namespace tpctrack {
namespace {

/// As a pt or an azimuth.
constexpr double kInNoBin = -1;

}  // namespace

std::vector<Tally*> Qa::talliesFor(double pt, double tanLambda, double azimuth) {
  std::vector<Tally*> tallies{&overall_};
  const auto pick = [&](BinnedTallies& binned, double value) {
    const auto bin = std::ranges::upper_bound(binned.edges, value) - binned.edges.begin() - 1;
    if (bin >= 0 && bin < std::ssize(binned.bins)) tallies.push_back(&binned.bins[bin]);
  };
  const double eta = std::asinh(tanLambda);
  pick(byPt_, pt);
  pick(byEta_, eta);
  if (curves_) {
    pick(curves_->pt, pt);
    pick(curves_->eta, eta);
    pick(curves_->azimuth, azimuth);
  }
  return tallies;
}

void Qa::add(const QaEvent& event) {
  const auto hasTime = [](const TrueParticle& particle) { return particle.collision != kUnknownCollision; };
  const std::vector<TrueParticle>& particles = event.truth.particles;
  if (event.readout.isContinuous && !particles.empty() && std::ranges::none_of(particles, hasTime)) {
    throw std::runtime_error("it is a time frame, but its particles lack the columns collision and time");
  }
  const RowThresholds thresholds(detector_);
  const EventMatch match = matchEvent(event, thresholds);
  collisions_.add(event, match, thresholds);
  const auto lacksMomentum = [](const Track& track) { return (track.flags & kMomentumNotMeasured) != 0; };
  const bool hasField = event.bz != 0 && std::ranges::none_of(event.tracks, lacksMomentum);
  ++events_;
  anyField_ |= hasField;
  anyFrame_ |= event.readout.isContinuous;
  clusters_ += match.clusters;
  clustersOnTrueTracks_ += match.clustersOnTrueTracks;
  for (std::size_t i = 0; i < match.tracks.size(); ++i) {
    const TrackParameters& first = event.tracks[i].first;
    const double pt = hasField ? ptOf(first, event.tracks[i].chargeNumber) : kInNoBin;
    for (Tally* tally : talliesFor(pt, first.tanLambda, azimuthOf(first.alpha, first.x, first.y))) {
      tally->addTrack(match.tracks[i]);
    }
  }
  for (std::size_t i = 0; i < particles.size(); ++i) addParticle(event, particles[i], match.particles[i], hasField);
}

void Qa::addParticle(const QaEvent& event, const TrueParticle& particle, const ParticleMatch& found, bool hasField) {
  std::optional<Track> best;
  std::optional<TimeError> timeError;
  if (found.bestTrack >= 0) best = event.tracks[found.bestTrack];
  if (best && event.readout.isContinuous && particle.collision != kUnknownCollision) {
    timeError = {best->time.time - particle.time, best->time.sigma};
    // The track's z and its error are as if its time was right, so they are judged with the time put right.
    const int side = detector_.sides == 2 && particle.firstZ < 0 ? 1 : 0;
    const float velocity = event.readout.driftVelocity * detector_.conditions.driftScale.at(side);
    const float shift = (side == 0 ? velocity : -velocity) * timeError->difference;
    best->first.z -= shift;
    best->dcaZ -= shift;
  }
  if (event.hasBeam && best && isFindablePrimary(particle, found, RowThresholds(detector_))) beam_.add(particle, *best);
  const auto [px, py, pz] = particle.firstMomentum;
  const double pt = std::hypot(px, py);
  const std::optional<double> x = firstX(particle, detector_);
  const double azimuth = x ? azimuthOf(detector_.sliceAngle(particle.firstSlice), *x, particle.firstY) : kInNoBin;
  for (Tally* tally : talliesFor(hasField ? pt : kInNoBin, pz / pt, azimuth)) {
    tally->addParticle(particle, found, best ? &*best : nullptr, detector_, event.bz, timeError);
  }
}

std::vector<Figure> Qa::figuresOf(const Tally& bin) const {
  std::vector<Figure> figures = bin.figures();
  if (anyFrame_) append(figures, bin.timeFigures());
  return figures;
}

std::vector<Figure> Qa::overall() const {
  std::vector<Figure> figures{{"events", events_},
                              {"clusters_on_tracks_percent", percent(clustersOnTrueTracks_, clusters_)}};
  append(figures, overall_.figures());
  append(figures, beam_.figures());
  append(figures, collisions_.figures());
  if (anyFrame_) {
    append(figures, collisions_.timeFigures());
    append(figures, overall_.timeFigures());
  }
  return figures;
}

}  // namespace tpctrack
