// Clusters and truth from CSV. An event's lines may lie anywhere in a file, so all events are held in memory.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "component/model/slice_clusters.hpp"
#include "component/model/truth.hpp"
#include "gpu/api/detector.hpp"

namespace tpctrack {

struct ImportedCluster {
  std::uint16_t slice;
  std::uint16_t row;
  float x;
  float y;
  float z;
  float charge;
};

struct ImportedEvent {
  /// A cluster's id is its index.
  std::vector<ImportedCluster> clusters;
  Truth truth;

  [[nodiscard]] std::vector<SliceClusters> bySlice(int sliceCount) const;
};

/// By event number.
using ImportedEvents = std::map<std::uint64_t, ImportedEvent>;

/// These throw std::runtime_error with the file, line, column and cause.
ImportedEvents importClusters(const std::string& path, const Detector& detector);
void importTruth(const std::string& truthPath, const std::string& particlesPath, const Detector& detector,
                 ImportedEvents& events);

}  // namespace tpctrack
