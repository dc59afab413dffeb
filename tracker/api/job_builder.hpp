// Checks an event and describes it to a back end.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "tracker/api/frame_windows.hpp"
#include "tracker/api/given_segments.hpp"
#include "tracker/backends/module.hpp"

namespace tpctrack {

class JobBuilder {
 public:
  /// Throws std::invalid_argument for a bad detector or setting.
  JobBuilder(const Detector& detector, const Settings& configured);

  [[nodiscard]] const kernels::Geometry& geometry() const { return *geometry_; }

  /// The job points into this builder, until another takes its position in a batch. Throws std::invalid_argument for a
  /// bad field, slice, size or segment.
  /// A time frame is built window by window.
  TpctrackJob build(const EventInput& event, std::size_t position = 0, const FrameWindow* window = nullptr);
  /// Changes the job at position 0.
  void doubleCapacity() { held_.front().constants.layout.capacityScale *= 2; }
  /// Throws std::invalid_argument that names the first bad cluster of the job at position 0.
  [[noreturn]] void throwFault() const;

 private:
  /// What a job points to.
  struct Held {
    kernels::EventConstants constants{};
    std::vector<ClusterColumns> blocks;
    std::vector<PadRun> runs;
    kernels::Task task{};
    GivenSegments given;
  };

  [[nodiscard]] float curvatureScaleOf(float bz) const;
  void setBlocks(const EventInput& event, Held& held) const;
  void setRuns(const EventInput& event, Held& held) const;

  Detector detector_;
  std::unique_ptr<kernels::Geometry> geometry_;
  /// Those that all events share.
  kernels::EventConstants constants_{};
  std::deque<Held> held_;
};

}  // namespace tpctrack
