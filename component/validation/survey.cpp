#include "component/validation/survey.hpp"

#include <algorithm>

#include "component/validation/momentum.hpp"

namespace tpctrack {
namespace {

/// Two whole numbers to a bin, to a quarter past the number of rows.
Axis clusterAxis(const Detector& detector) {
  const int bins = static_cast<int>(detector.rows.size()) * 5 / 8 + 1;
  return {bins, -0.5, 2.0 * bins - 0.5};
}

}  // namespace

Survey::Survey(const Detector& detector)
    : detector_(detector), histograms_{{clusterAxis(detector)}}, occupancy_(detector) {}

void Survey::add(const SurveyEvent& event) {
  ++events_;
  flaggedEvents_ += event.flagged ? 1 : 0;
  eventsWithoutTracks_ += event.lacksTracks ? 1 : 0;
  frames_ += event.isFrame ? 1 : 0;
  occupancy_.add(event.clusters, event.segments, event.tracks);
  for (const Track& track : event.tracks) addTrack(track, event.isFrame);
}

void Survey::addCollisions(std::span<const Collision> collisions, std::size_t tracks) {
  ++collisions_.events;
  collisions_.tracks += static_cast<double>(tracks);
  collisionHistograms_.perEvent.push_back(static_cast<float>(collisions.size()));
  for (const Collision& collision : collisions) {
    ++collisions_.count;
    collisions_.tracksOnCollisions += collision.trackCount;
    collisions_.positionSum[0] += collision.x;
    collisions_.positionSum[1] += collision.y;
    collisions_.positionSum[2] += collision.z;
    collisionHistograms_.z.add(collision.z);
    collisionHistograms_.tracks.add(collision.trackCount);
  }
}

void Survey::addTrack(const Track& track, bool inFrame) {
  ++tracks_;
  tracksCutByFrame_ += (track.flags & kCutByFrame) != 0 ? 1 : 0;
  if (inFrame) histograms_.sigmaTime.add(track.time.sigma);
  clustersOnTracks_ += track.clusterCount;
  chi2_ += track.chi2;
  ndf_ += track.ndf;
  const TrackParameters& first = track.first;
  const double eta = std::asinh(first.tanLambda);
  histograms_.clusters.add(track.clusterCount);
  histograms_.eta.add(eta);
  histograms_.phi.add(azimuthOf(first.alpha, std::sqrt(1 - first.sinPhi * first.sinPhi), first.sinPhi));
  histograms_.etaPhi.add(azimuthOf(first.alpha, first.x, first.y), eta);
  histograms_.chi2.add(static_cast<double>(track.chi2) / track.ndf);
  histograms_.dcaXy.add(track.dcaXy);
  histograms_.dcaZ.add(track.dcaZ);
  if ((track.flags & kMomentumNotMeasured) != 0) return;
  histograms_.pt.add(ptOf(first, track.chargeNumber));
  const double rigidity = std::cosh(eta) / std::abs(first.qOverPt);
  if (track.clusterCount >= detector_.rows.size() / 2) histograms_.deDx.add(rigidity, track.dEdx);
}

std::vector<Figure> Survey::figures() const {
  const std::vector<SliceLoad> slices = occupancy_.slices();
  const auto slicesThatAre = [&](SliceVerdict verdict) {
    return static_cast<std::uint64_t>(std::ranges::count(slices, verdict, &SliceLoad::verdict));
  };
  std::vector<Figure> figures{
      {"events", events_},
      {"flagged_events", flaggedEvents_},
      {"tracks", tracks_},
      {"clusters_per_track", clustersOnTracks_ / static_cast<double>(tracks_)},
      {"chi2_per_ndf", chi2_ / ndf_},
      {"slices.low", slicesThatAre(SliceVerdict::kLow)},
      {"slices.high", slicesThatAre(SliceVerdict::kHigh)},
      {"slices.not_judged", slicesThatAre(SliceVerdict::kTooFewToJudge)},
      {"collisions.per_event", collisions_.count / collisions_.events},
      {"collisions.tracks_percent", percent(collisions_.tracksOnCollisions, collisions_.tracks)},
      {"collisions.mean_x", collisions_.positionSum[0] / collisions_.count},
      {"collisions.mean_y", collisions_.positionSum[1] / collisions_.count},
      {"collisions.mean_z", collisions_.positionSum[2] / collisions_.count},
      {"sides.dead", occupancy_.deadSides().size()},
      {"events_without_tracks", eventsWithoutTracks_}};
  if (frames_ > 0) append(figures, {{"frames", frames_}, {"tracks_cut_by_frame", tracksCutByFrame_}});
  return figures;
}

}  // namespace tpctrack
