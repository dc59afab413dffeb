// A CSV table whose last columns only some events have.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "component/text/csv_writer.hpp"

namespace tpctrack {

/// The optional columns are in the file only if some event has them, and are then empty in the rows of the others. No
/// cell may hold a line break.
class GrowingTable {
 public:
  GrowingTable(std::filesystem::path path, std::string columns);

  /// Returns where the event's cells go. `optionalColumns` has a comma before each name, and of any two events' one
  /// starts with the other. An event with more of them than any before it rewrites the earlier rows.
  CsvWriter& beginEvent(std::string_view optionalColumns);
  void endRow();
  void close();

 private:
  void widen(std::string_view optionalColumns, std::ptrdiff_t added);
  void addEmptyCells(std::ptrdiff_t count);

  std::filesystem::path path_;
  std::string columns_;
  /// The numbers of optional columns.
  std::ptrdiff_t ofFile_ = 0;
  std::ptrdiff_t ofEvent_ = 0;
  std::optional<CsvWriter> writer_;
};

}  // namespace tpctrack
