// What a device is held against the CPU with.
#pragma once

#include <vector>

#include "tracker/records/slice_clusters.hpp"
#include "tracker/records/track_delay.hpp"

namespace tpctrack {

/// A few thousand clusters on helices that cross slices and curl, made to the measure of any detector.
class CheckEvent {
 public:
  explicit CheckEvent(const Detector& detector);
  CheckEvent(const CheckEvent&) = delete;
  CheckEvent& operator=(const CheckEvent&) = delete;

  [[nodiscard]] EventInput input() const;

 private:
  void addHelix(const Detector& detector, double azimuth, double radius, double tanLambda);

  std::vector<SliceClusters> slices_;
  std::vector<ClusterColumns> blocks_;
  std::uint32_t clusters_ = 0;
};

/// Names the first part in which two outputs are not the same bytes, such as "tracks"; null if there is none.
const char* differingPart(const EventOutput& a, const EventOutput& b);

/// Whether two windows of a time frame carry the same clusters on. Within a slice they may be in any order.
bool carryTheSame(std::span<const kernels::CarriedCluster> a, std::span<const kernels::CarriedCluster> b);

}  // namespace tpctrack
