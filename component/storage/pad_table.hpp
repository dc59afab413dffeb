// Reads the lines of a CSV table of clusters by pad and time.
#pragma once

#include <cstdint>
#include <string>

#include "component/text/csv_reader.hpp"
#include "tracker/records/pad_clusters.hpp"

namespace tpctrack {

struct TablePad {
  PadCluster cluster;
  std::uint32_t id;
  std::uint8_t slice;
  std::uint8_t row;
  /// Whether its line gives flags.
  bool hasFlags;
};

/// Throws std::runtime_error with the file, line, column and cause.
class PadTable {
 public:
  enum Column { kEvent, kSlice, kRow, kPad, kTime, kCharge, kId, kBz, kPadFlags, kFlags, kReadoutFlags, kX, kY, kZ };

  /// Of time frames whose length is open, the readout has frameBins 0. `detector` must outlive this.
  PadTable(const std::string& path, const Detector& detector, const Readout& readout);

  /// For the columns that are not the cluster's own, and to move to the next line.
  CsvReader& csv() { return csv_; }
  /// That of the line. `position`, among its event's lines, is its id unless the table has that column.
  TablePad cluster(std::uint32_t position);

 private:
  double readPad(int row);
  double readTime();
  unsigned readFlags();

  CsvReader csv_;
  const Detector& detector_;
  Readout readout_;
};

}  // namespace tpctrack
