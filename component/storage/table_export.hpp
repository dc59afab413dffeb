// Events as CSV tables in a folder. docs/formats.md explains them.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "component/storage/growing_table.hpp"
#include "component/storage/stored_event.hpp"
#include "component/text/csv_writer.hpp"

namespace tpctrack {

/// A table's file is made when the first event that carries its part comes.
class TableExport {
 public:
  explicit TableExport(std::filesystem::path folder);

  void add(const StoredEvent& event);
  /// Returns the names of the files written.
  std::vector<std::string> finish();

 private:
  CsvWriter& table(const std::string& name, std::string_view header);
  GrowingTable& growingTable(const std::string& name, std::string_view columns);
  GrowingTable& clusterTable(std::string_view columns);
  void addField(const StoredEvent& event);
  void addClusters(const StoredEvent& event);
  void addPadClusters(const StoredEvent& event, std::uint64_t firstPosition);
  void noteId(std::uint64_t event, std::uint64_t position, std::uint32_t id);
  void addTruth(std::uint64_t event, const Truth& truth);
  void addSegments(std::uint64_t event, const StoredSegments& segments, bool hasTimes);
  void addTracks(std::uint64_t event, const StoredTracks& tracks, bool hasTimes);
  void addTrackClusters(std::uint64_t event, const StoredTracks& tracks);
  void addCollisions(std::uint64_t event, const std::vector<Collision>& collisions, bool hasTimes);
  void addSummary(std::uint64_t event, const v1::Summary& summary);

  std::filesystem::path folder_;
  /// Those of clusters.csv, once it has any.
  std::string_view clusterColumns_;
  std::map<std::string, CsvWriter> tables_;
  std::map<std::string, GrowingTable> growingTables_;
};

}  // namespace tpctrack
