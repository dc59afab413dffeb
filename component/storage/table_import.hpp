// Clusters and truth from CSV. An event's lines may lie anywhere in a file, so all is read before any event is given.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "component/storage/cluster_table.hpp"
#include "component/storage/event_spool.hpp"
#include "component/storage/pad_event.hpp"
#include "component/storage/pad_table.hpp"
#include "component/validation/truth.hpp"
#include "tracker/detector/detector.hpp"
#include "tracker/records/slice_clusters.hpp"

namespace tpctrack {

/// Reading throws std::runtime_error with the file, line, column and cause.
class TableImport {
 public:
  explicit TableImport(const Detector& detector) : detector_(detector) {}

  /// If the table has a column bz, it must agree with `bz`, in tesla. `global` says that x and y are global even if it
  /// has the column slice or row.
  void readClusters(const std::string& path, float bz, bool global = false);
  /// In place of readClusters. Of time frames whose length is open, the readout has frameBins 0.
  void readPads(const std::string& path, float bz, const Readout& readout);
  /// After the clusters.
  void readTruth(const std::string& truthPath, const std::string& particlesPath);

  /// Of the events that have clusters or particles.
  [[nodiscard]] std::set<std::uint64_t> numbers() const;
  /// A cluster's id is its position among its event's lines.
  std::vector<SliceClusters> slices(std::uint64_t number);
  /// A cluster's id is that too, unless the table has the column id.
  PadEvent pads(std::uint64_t number);
  Truth truth(std::uint64_t number) { return {particles_.rows(number), origins_.rows(number)}; }

 private:
  /// (event, particle)
  using ParticleKeys = std::set<std::pair<std::uint64_t, std::int64_t>>;

  ParticleKeys readParticles(const std::string& path);
  /// Rising.
  std::vector<std::uint32_t> sortedPadIds(std::uint64_t number);

  const Detector& detector_;
  EventSpool<TableCluster> clusters_;
  EventSpool<TablePad> pads_;
  bool hasIdColumn_ = false;
  bool holdsFrames_ = false;
  EventSpool<TrueParticle> particles_;
  EventSpool<ClusterOrigin> origins_;
};

}  // namespace tpctrack
