// How much each slice saw, held against the other slices of its side, and each side against the other.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "component/validation/each_cluster.hpp"
#include "component/validation/histogram.hpp"

namespace tpctrack {

enum class SliceVerdict { kTooFewToJudge, kNormal, kLow, kHigh, kDeclaredDead };
const char* wordOf(SliceVerdict verdict);

struct SliceLoad {
  std::uint64_t count;
  /// Of the live slices of its side, or of the other side if most of its own see next to nothing.
  double median;
  SliceVerdict verdict;
};

struct DeadSide {
  /// 0 reads z > 0.
  int side;
  /// The events in which it is dead, counted from 0 as they were added.
  std::uint64_t firstEvent;
  std::uint64_t events;
  /// What a slice saw in those, as a share of what one of the other side did.
  double share;
};

/// It counts the best that any event carries: clusters, or else the segments' clusters, or else the tracks'.
class Occupancy {
 public:
  explicit Occupancy(Detector detector);

  void add(const EventClusters& clusters, std::span<const Segment> segments, std::span<const Track> tracks);

  /// What the counts are of, for people, and the events that gave them.
  [[nodiscard]] const char* counted() const { return best().name; }
  [[nodiscard]] std::uint64_t events() const { return best().events; }
  [[nodiscard]] std::vector<SliceLoad> slices() const;
  /// Those that are dead throughout or for a stretch of events, unless the configuration says so.
  [[nodiscard]] std::vector<DeadSide> deadSides() const;
  /// Clusters by slice and row.
  [[nodiscard]] const Histogram& rows() const { return rows_; }

 private:
  /// What one side saw in some events in a row, and what it would have seen at the other side's rate.
  struct Stretch {
    std::uint64_t firstEvent = 0;
    std::uint64_t events = 0;
    double seen = 0;
    double expected = 0;

    [[nodiscard]] double shortfall() const;
  };
  struct Side {
    Stretch whole;
    /// Those with the largest shortfall: of the stretches that end with the last event, and of all.
    Stretch latest;
    Stretch worst;
  };
  struct Source {
    const char* name;
    std::vector<std::uint64_t> counts{};
    std::uint64_t events = 0;
    std::array<Side, 2> sides{};
  };

  void addEvent(Source& source, const std::vector<std::uint64_t>& bySlice) const;
  /// The counts of a side's slices, without those that are declared dead.
  [[nodiscard]] std::vector<std::uint64_t> ofSide(const std::vector<std::uint64_t>& bySlice, int side) const;
  [[nodiscard]] double lump() const;
  [[nodiscard]] const Source& best() const;

  Detector detector_;
  std::vector<bool> declaredDead_;
  Source clusters_{"clusters"};
  Source segments_{"clusters on segments"};
  Source tracks_{"clusters of the tracks that start there"};
  Histogram rows_;
};

}  // namespace tpctrack
