// Puts the outputs of a time frame's windows together.
#pragma once

#include <vector>

#include "tracker/api/task_sharer.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack {

class FrameOutput {
 public:
  /// For a frame of that many clusters. The memory of the frame before is used again.
  void start(std::uint64_t clusters);

  /// `isOnly` says that the frame has no other window. That output is not copied, so it must outlive this one.
  void add(const EventOutput& window, bool isOnly, TaskSharer& sharer);
  void noteLimit(std::string_view name);

  /// Of the windows so far, unless there is only one.
  [[nodiscard]] std::span<const Collision> collisions() const { return collisions_; }

  /// Valid until the next start(). Its time is that of the windows alone.
  EventOutput finish();

 private:
  void append(const EventOutput& window, TaskSharer& sharer);
  void appendSegments(const EventOutput& window);
  void appendTracks(const EventOutput& window);
  void sortSegments();
  void sortCollisions();

  /// Its lists are those of the only window, until finish() points them to those below.
  EventOutput whole_;
  std::uint64_t clusters_ = 0;
  std::vector<Segment> segments_;
  std::vector<std::uint32_t> segmentClusterIds_;
  std::vector<Track> tracks_;
  std::vector<std::uint32_t> trackClusterIds_;
  std::vector<std::uint8_t> trackClusterFlags_;
  std::vector<Residual> residuals_;
  std::vector<Collision> collisions_;
  std::vector<std::string_view> exceededLimits_;
  std::vector<StageTime> stages_;
};

}  // namespace tpctrack
