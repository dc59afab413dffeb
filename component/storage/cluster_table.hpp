// Reads the lines of a CSV table of clusters, in their slices' frames or in the global one.
#pragma once

#include <cstdint>
#include <string>

#include "component/storage/pad_finder.hpp"
#include "component/text/csv_reader.hpp"

namespace tpctrack {

/// In its slice's frame.
struct TableCluster {
  std::uint8_t slice;
  std::uint8_t row;
  /// Whether its line gives flags.
  bool hasFlags;
  std::uint8_t flags;
  float x;
  float y;
  float z;
  float charge;
};

/// The ReadoutFlag bits in a column of the line, or 0 if it has no value there.
std::uint8_t readReadoutFlags(CsvReader& csv, std::size_t column);

/// Throws std::runtime_error with the file, line, column and cause.
class ClusterTable {
 public:
  enum Column { kEvent, kX, kY, kZ, kSlice, kRow, kCharge, kFlags, kBz, kPad, kTime };

  /// A table with neither slice nor row is global in any case. `detector` must outlive this.
  ClusterTable(const std::string& path, const Detector& detector, bool global);

  /// For the columns that are not the cluster's own, and to move to the next line.
  CsvReader& csv() { return csv_; }
  /// That of the line.
  TableCluster cluster();
  /// Afterwards, of what the table as a whole suggests.
  void warn() const;

 private:
  int readRow(float depth);

  CsvReader csv_;
  const Detector& detector_;
  PadFinder finder_;
  bool global_;
  std::uint64_t clusters_ = 0;
  std::uint64_t farFromRow_ = 0;
  /// Those whose x and y, as given, lie within half a slice of the +x axis.
  std::uint64_t nearXAxis_ = 0;
};

}  // namespace tpctrack
