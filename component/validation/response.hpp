// The detector's response: crossings in, clusters out.
#pragma once

#include <optional>
#include <vector>

#include "component/validation/flight.hpp"

namespace tpctrack::simulation {

class Response {
 public:
  /// Clusters by position need no readout.
  Response(const Detector& detector, const SimulationOptions& options, const Readout& readout, Random& random);

  /// Returns whether the crossing left a cluster. `time`, in bins, is its collision's in a time frame, and else 0.
  bool add(const Crossing& crossing, std::int64_t particle, const Species& kind, double time);

  /// Adds noise, merges close clusters, and fills the event's slices and its clusters' truth.
  void finish(SimulatedEvent& event);
  void finish(SimulatedPads& event);

 private:
  struct Hit {
    /// Along the row, which for a circular one is its arc.
    double y;
    /// In a time frame, as if its collision had taken place at time 0.
    double z;
    double charge;
    ClusterOrigin origin;
    std::uint8_t flags = 0;
  };
  struct Row {
    bool dead = false;
    std::vector<Hit> clusters;
  };

  Row& rowAt(int slice, int row);
  [[nodiscard]] bool isCircular() const { return detector_.rowShape == RowShape::kCircular; }
  /// Of the part that gives clusters, along the row.
  [[nodiscard]] double halfLength(const PadRow& row) const;
  /// With y along the row, and the momentum in the frame whose x is at right angles to it there.
  [[nodiscard]] Crossing alongRow(Crossing crossing) const;
  [[nodiscard]] double uncorrectedZ(double z, int slice) const;
  /// The z that the drift of these many bins takes off a cluster.
  [[nodiscard]] double driftInZ(double bins, int slice) const;
  [[nodiscard]] double timeOf(double z, int slice) const;
  /// Nothing if it lies beside the pads, or outside the frame.
  [[nodiscard]] std::optional<PadCluster> toPads(const Hit& cluster, int slice, const PadRow& pads) const;
  double drawCharge(double mostLikely);
  void addNoise();
  /// Takes them out, sorted by z and merged.
  std::vector<Hit> takeClusters(int slice, int row);
  static void mergeClose(std::vector<Hit>& clusters, double padWidth);

  const Detector& detector_;
  const SimulationOptions& options_;
  Readout readout_;
  Random& random_;
  double mipCharge_;
  std::vector<Row> rows_;
  int realClusters_ = 0;
};

}  // namespace tpctrack::simulation
