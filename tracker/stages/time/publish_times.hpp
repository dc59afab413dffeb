// Writes a time frame's delays into its outputs, as times, and fits each collision again to its fitted tracks.
#pragma once

#include "tracker/records/segment.hpp"
#include "tracker/records/track.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/stages/beam/collisions.hpp"

namespace tpctrack::kernels {

struct PublishSegmentTimes {
  /// The published segments.
  InList<int> order;
  In<GivenDelay> delays;
  In<DriftWindow> window;
  InOut<Segment> published;

  [[nodiscard]] TPC_DEVICE int count() const { return order.size(); }

  TPC_DEVICE void run(int rank) const {
    const float delay = delays[order[rank]].delay;
    float& z = published[rank].parameters.z;
    z = z + window->shiftOf(DriftWindow::sideAt(z), delay) + 0.0F;
    published[rank].time = window->binOf(delay) + 0.0F;
  }
};

struct PublishTrackTimes {
  InList<TrackData> tracks;
  In<int> rankOfTrack;
  In<GivenDelay> delays;
  In<Geometry> geometry;
  In<DriftWindow> window;
  InOut<Track> published;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }

  TPC_DEVICE void run(int item) const {
    if (rankOfTrack[item] == kNone) return;
    const GivenDelay& given = delays[segmentOfEnd(tracks[item].head)];
    Track& track = published[rankOfTrack[item]];
    float earliest = given.earliest;
    float latest = given.latest;
    if ((track.flags & kCrossesCentralElectrode) == 0) {
      // Its fitted ends know better than its segments did, above all if it has been split.
      const int side = tracks[item].endSlice[kFirstEnd] < geometry->sectors ? 0 : 1;
      const float first = track.first.z / window->shiftOf(side, 1);
      const float last = track.last.z / window->shiftOf(side, 1);
      earliest = given.delay - min(first, last);
      latest = given.delay + window->fullDrift[side] - max(first, last);
    }
    // A wrong cluster may have narrowed the range past the collision's time.
    track.time = {window->binOf(given.delay) + 0.0F, given.sigma * window->binsPerCm,
                  window->binOf(min(earliest, given.delay)) + 0.0F, window->binOf(max(latest, given.delay)) + 0.0F};
    track.collision = given.collision;
    track.flags |= given.flags;
  }
};

struct OrderByCollision {
  InList<Track> tracks;

  [[nodiscard]] TPC_DEVICE int count() const { return tracks.size(); }
  [[nodiscard]] TPC_DEVICE Key key(int item) const {
    prefetchLine(&tracks[item + 8].collision);
    return tracks[item].collision < 0 ? lastKey() : static_cast<Key>(tracks[item].collision);
  }
};

struct PublishTimedCollisions {
  InList<Origin> origins;
  In<int> collisionsBefore;
  /// The tracks by their collision, which is their key.
  InList<int> order;
  In<Key> keys;
  In<Track> tracks;
  In<Geometry> geometry;
  In<DriftWindow> window;
  In<Settings::Collisions> cuts;
  OutList<Collision> collisions;

  [[nodiscard]] TPC_DEVICE int count() const { return origins.size(); }

  TPC_DEVICE void run(int item) const {
    if (item == 0) *collisions.count = collisionsBefore[count()];
    const int index = collisionsBefore[item];
    if (collisionsBefore[item + 1] == index) return;
    const auto tracksBefore = [&](int collision) {
      return countWhile(order.size(), [&](int i) { return keys[i] < static_cast<Key>(collision); });
    };
    const int first = tracksBefore(index);
    const int end = tracksBefore(index + 1);

    const Origin& origin = origins[item];
    const auto pointAt = [&](int rank) { return BeamPoint::of(tracks[order[rank]]); };
    const PeakFit<Solo> fit(*cuts, origin.collision.z, {first, end, cuts->maxFitTracks}, pointAt);
    Collision collision = fit.isSolved && fit.used > 0 ? fit.inGlobalFrame(*geometry) : origin.collision;
    collision.trackCount = end - first;
    collision.time = window->binOf(origin.delay) + 0.0F;
    collision.sigmaTime = sqrt(origin.variance) * window->binsPerCm;
    // An error in the time moves the tracks of both sides, and those of one side may prevail.
    collision.covariance[5] += origin.variance;
    collisions[index] = collision;
  }
};

}  // namespace tpctrack::kernels
