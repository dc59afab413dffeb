// What can be said of tracks without truth, summed over events.
#pragma once

#include <numbers>

#include "component/validation/occupancy.hpp"
#include "component/validation/tally.hpp"

namespace tpctrack {

/// At the tracks' first clusters, in GeV, cm and radians.
struct TrackHistograms {
  Histogram clusters;
  Histogram pt{{70, 0.01, 50, true}};
  Histogram eta{{50, -2.5, 2.5}};
  Histogram phi{{72, 0, 2 * std::numbers::pi}};
  /// Eta against the azimuth of the first cluster itself, which unlike the direction shows the slices.
  Histogram etaPhi{{72, 0, 2 * std::numbers::pi}, {32, -1.6, 1.6}};
  /// For a degree of freedom.
  Histogram chi2{{60, 0, 3}};
  Histogram dcaXy{{60, -6, 6}};
  Histogram dcaZ{{60, -30, 30}};
  /// Against momentum, for tracks that cross half the rows. The unit of charge is the user's, hence the range.
  Histogram deDx{{120, 0.02, 20, true}, {600, 1e-3, 1e7, true}};
  /// In time frames, in bins.
  Histogram sigmaTime{{60, 1e-3, 1e3, true}};
};

/// In cm.
struct CollisionHistograms {
  /// The numbers themselves, since a time frame may have thousands.
  std::vector<float> perEvent;
  Histogram z{{60, -30, 30}};
  Histogram tracks{{32, 1, 65536, true}};
};

/// Any of the parts may be empty.
struct SurveyEvent {
  EventClusters clusters;
  std::span<const Segment> segments;
  std::span<const Track> tracks;
  /// Its summary has a flag.
  bool flagged;
  /// It was tracked, but its recording leaves the tracks out.
  bool lacksTracks;
  bool isFrame;
};

class Survey {
 public:
  explicit Survey(const Detector& detector);

  void add(const SurveyEvent& event);
  /// For an event whose result has collisions, be it none.
  void addCollisions(std::span<const Collision> collisions, std::size_t tracks);

  [[nodiscard]] std::vector<Figure> figures() const;
  [[nodiscard]] const Detector& detector() const { return detector_; }
  [[nodiscard]] const TrackHistograms& histograms() const { return histograms_; }
  [[nodiscard]] const CollisionHistograms& collisions() const { return collisionHistograms_; }
  [[nodiscard]] const Occupancy& occupancy() const { return occupancy_; }

 private:
  void addTrack(const Track& track, bool inFrame);

  Detector detector_;
  TrackHistograms histograms_;
  Occupancy occupancy_;
  std::uint64_t events_ = 0;
  std::uint64_t flaggedEvents_ = 0;
  std::uint64_t eventsWithoutTracks_ = 0;
  std::uint64_t frames_ = 0;
  std::uint64_t tracks_ = 0;
  std::uint64_t tracksCutByFrame_ = 0;
  double clustersOnTracks_ = 0;
  double chi2_ = 0;
  double ndf_ = 0;
  CollisionHistograms collisionHistograms_;
  /// Of the events that addCollisions has seen.
  struct {
    double events = 0;
    double tracks = 0;
    double tracksOnCollisions = 0;
    double count = 0;
    std::array<double, 3> positionSum{};
  } collisions_;
};

}  // namespace tpctrack
