// Cuts a time frame into windows, which are tracked one after the other:
//
//   window 1  [ . . . . . . . . . . . . . . . . |  still drifting  ]
//   window 2                                    [ carried on | . . . . . . . . . . . . |  still drifting  ]
//
// A window publishes the collisions whose clusters have all arrived by its end. The clusters of later ones are carried
// on, so no track is cut. The windows depend on the clusters and the settings alone, not on the blocks.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "tracker/api/task_sharer.hpp"
#include "tracker/records/drift_window.hpp"
#include "tracker/records/pad_run.hpp"
#include "tracker/records/settings.hpp"
#include "tracker/records/slice_pads.hpp"
#include "tracker/records/track_delay.hpp"

namespace tpctrack {

/// What a window has beside its EventInput, whose blocks are the clusters that were carried to it.
struct FrameWindow {
  /// By slice.
  std::span<const PadRun> runs;
  std::int32_t originStep;
  kernels::DriftWindow drift;
  std::span<const kernels::Origin> earlierOrigins;
};

class FrameWindows {
 public:
  /// Throws std::invalid_argument that names the frame's fault. The arguments must outlive it.
  FrameWindows(const EventInput& frame, const Detector& detector, const Settings::Frame& cuts, TaskSharer& sharer);

  /// These two are valid until the next advance().
  [[nodiscard]] const EventInput& input() const { return input_; }
  [[nodiscard]] const FrameWindow& window() const { return window_; }

  /// To the window after this one, which must have one. `published` are the collisions of all windows so far.
  void advance(std::span<const kernels::CarriedCluster> carried, std::span<const Collision> published);

  [[nodiscard]] std::uint64_t clusters() const { return clusters_; }
  /// Whether some clusters are left out, as too many in one slice at one time.
  [[nodiscard]] bool hasBurst() const { return hasBurst_; }

 private:
  struct Slice {
    std::deque<SlicePads> sortedCopies;
    /// What no window has taken yet, and what this one has.
    std::vector<PadRun> waiting;
    std::vector<PadRun> runs;
  };

  /// Windows are whole numbers of these, which are a quarter of the drift time long.
  [[nodiscard]] std::uint32_t& clustersIn(int period, std::uint32_t slice) {
    return clustersByPeriod_[static_cast<std::size_t>(periods_) * slice + period];
  }
  /// Without a burst's.
  [[nodiscard]] std::uint32_t takenIn(int period, std::uint32_t slice);
  [[nodiscard]] bool isEmpty(int period);
  [[nodiscard]] double carriedAt(int end);

  void addBlock(const PadBlock& block);
  void countClusters(const PadRun& run);
  void planWindow(int firstPeriod, std::span<const kernels::CarriedCluster> carried);
  [[nodiscard]] int chooseEnd(int firstPeriod, std::span<const kernels::CarriedCluster> carried);
  void takeRuns(int firstPeriod, Slice& slice);
  void describeWindow(double startStep);
  /// This window's origin lies `later` cm of drift after the one before.
  void takeCarried(std::span<const kernels::CarriedCluster> carried, float later, SliceClusters& slice) const;
  void recall(std::span<const Collision> published);

  const Detector& detector_;
  const Settings::Frame& cuts_;
  const Readout readout_;
  TaskSharer& sharer_;
  /// In steps of time: the longer side's drift time, and a period.
  double driftSteps_ = 0;
  std::uint32_t periodSteps_ = 0;
  int periods_ = 0;
  /// More in one slice and period are a burst.
  std::uint32_t mostInPeriod_ = 0;

  std::vector<Slice> slices_;
  std::vector<std::uint32_t> clustersByPeriod_;
  std::uint64_t clusters_ = 0;
  bool hasBurst_ = false;

  int endPeriod_ = 0;
  /// The time from which this window's collisions are left to the next, in steps.
  double seamStep_;
  std::vector<PadRun> runs_;
  std::vector<kernels::Origin> earlierOrigins_;
  std::vector<SliceClusters> carried_;
  std::vector<ClusterColumns> carriedBlocks_;
  EventInput input_;
  FrameWindow window_{};
};

}  // namespace tpctrack
