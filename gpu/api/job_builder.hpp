// Checks an event and describes it to a back end.
#pragma once

#include <memory>
#include <vector>

#include "gpu/api/given_segments.hpp"
#include "gpu/backends/module.hpp"

namespace tpctrack {

class JobBuilder {
 public:
  /// Throws std::invalid_argument for a bad detector or setting.
  JobBuilder(const Detector& detector, const Settings& settings);

  [[nodiscard]] const kernels::Geometry& geometry() const { return *geometry_; }

  /// The job points into this builder. Throws std::invalid_argument for a bad field, slice, size or segment.
  TpctrackJob build(const EventInput& event);
  /// Changes the latest job.
  void doubleRoom() { constants_.room *= 2; }
  /// Throws std::invalid_argument that names the latest job's first bad cluster.
  [[noreturn]] void throwFault() const;

 private:
  void setField(float bz);
  void setBlocks(const EventInput& event);

  Detector detector_;
  std::unique_ptr<kernels::Geometry> geometry_;
  kernels::EventConstants constants_{};
  std::vector<ClusterColumns> blocks_;
  GivenSegments given_;
};

}  // namespace tpctrack
