// An event's clusters for a page, each where the tracker took it to be.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "component/pages/frame_view.hpp"
#include "component/validation/by_id.hpp"

namespace tpctrack {

/// The drawn tracks' clusters, one track after another, and then the clusters of no track.
class DrawnClusters {
 public:
  /// It keeps all three. `view` is that of a time frame. Throws std::runtime_error if the event's map is lost.
  DrawnClusters(const StoredEvent& event, const Detector& detector, const std::optional<FrameView>& view);

  /// Takes the track's clusters from the free ones. Returns how many it has.
  std::size_t claim(const Track& track);
  /// These two come after every track has claimed its own.
  [[nodiscard]] std::size_t countFree() const;
  void addFree(std::size_t every);
  void addTrack(const Track& track);

  /// Global x, y and z, in cm.
  [[nodiscard]] const std::vector<float>& xyz() const { return xyz_; }
  /// ClusterFlag bits of the tracks' clusters.
  [[nodiscard]] const std::vector<std::uint8_t>& flags() const { return flags_; }
  [[nodiscard]] const std::vector<std::uint32_t>& trackEnds() const { return trackEnds_; }
  /// Those that the tracker would refuse, which cannot be drawn either.
  [[nodiscard]] std::uint64_t outOfRange() const { return outOfRange_; }
  [[nodiscard]] bool idsRepeat() const { return idsRepeat_; }

 private:
  /// In its slice's frame, as it was measured. A time frame's has its time, in bins, in place of z.
  struct Point {
    std::uint32_t id;
    std::uint16_t slice;
    bool onTrack;
    float x;
    float y;
    float zOrTime;
  };

  std::vector<Point> findPoints();
  void addPoints(const PadBlock& block, std::vector<Point>& points);
  [[nodiscard]] bool isFree(const Point& point) const;
  [[nodiscard]] float zOf(int slice, float binsOfDrift) const;
  /// `time` is when its particle was made, in a time frame.
  void add(const Point& point, float time);
  template <class Visit>
  void forEachOf(const Track& track, Visit visit);

  const StoredEvent& event_;
  const Detector& detector_;
  const std::optional<FrameView>& view_;
  /// Null for none.
  const DistortionMap* distortions_;
  std::uint64_t outOfRange_ = 0;
  ById<Point> points_;
  bool idsRepeat_;
  std::vector<float> xyz_;
  std::vector<std::uint8_t> flags_;
  std::vector<std::uint32_t> trackEnds_;
};

}  // namespace tpctrack
