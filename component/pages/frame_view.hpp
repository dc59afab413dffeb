// The part of a time frame that a page shows. Times are in bins.
#pragma once

#include <optional>

#include "component/storage/stored_event.hpp"

namespace tpctrack {

/// What the user asks for. A range with one end lasts one drift time, and one with neither lies about the largest
/// collision.
struct FrameChoice {
  std::optional<double> from;
  std::optional<double> to;
  std::optional<int> collision;
};

class FrameView {
 public:
  /// Throws std::invalid_argument if the frame has no such collision or range.
  FrameView(const StoredEvent& frame, const Detector& detector, const FrameChoice& choice);

  [[nodiscard]] bool shows(const Track& track) const;
  [[nodiscard]] bool shows(const Collision& collision, int index) const;
  /// Whether a cluster on no track, at freeTime(), lies in the drift volume.
  [[nodiscard]] bool showsFree(float clusterTime) const;
  /// Whether a cluster may be shown, on a track or not; and whether such a one may be on this track.
  [[nodiscard]] bool mayShow(float clusterTime) const;
  [[nodiscard]] bool mayTouch(const Track& track) const;

  [[nodiscard]] float from() const { return from_; }
  [[nodiscard]] float to() const { return to_; }
  [[nodiscard]] const std::optional<int>& collision() const { return collision_; }
  /// When the clusters on no track are taken to have been made: with the largest collision that is shown, or else at
  /// the range's start.
  [[nodiscard]] float freeTime() const { return freeTime_; }

 private:
  void chooseRange(const FrameChoice& choice, std::span<const Collision> collisions, float frameBins);
  /// Null if none is shown.
  [[nodiscard]] const Collision* largestOf(std::span<const Collision> collisions) const;

  float driftBins_;
  std::optional<int> collision_;
  float from_ = 0;
  float to_ = 0;
  float freeTime_ = 0;
};

}  // namespace tpctrack
