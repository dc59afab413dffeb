// Reads named columns of numbers from CSV as people save it. `tpctrack import --help` says what it accepts.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "component/text/csv_records.hpp"

namespace tpctrack {

/// A table that users may give in place of the one that is asked for.
struct MistakenTable {
  /// Those by which it is known, as "x,y,z".
  std::string_view columns;
  std::string_view complaint;
};

/// Errors are std::runtime_error, and give the file, line, column and cause.
class CsvReader {
 public:
  /// Finds the header that has all of `columns`, given as "x,y,z". Values are asked for by index into that list,
  /// which `optionalColumns` continues.
  CsvReader(const std::string& path, std::string_view columns, std::string_view optionalColumns = "",
            const MistakenTable& mistaken = {});

  /// Moves to the next row that is not empty; false at the end.
  bool next();
  [[nodiscard]] bool inHeader(std::size_t column) const { return positions_[column] < headerFields_; }
  /// Whether the table has the column, and the row a value in it.
  [[nodiscard]] bool has(std::size_t column) const { return inHeader(column) && !text(column).empty(); }
  /// The first in the header that was not asked for, in quotes. Empty if there is none.
  [[nodiscard]] const std::string& otherColumn() const { return otherColumn_; }

  [[nodiscard]] std::string_view text(std::size_t column) const { return records_.fields()[positions_[column]]; }
  float real(std::size_t column, float lowest = std::numeric_limits<float>::lowest(),
             float highest = std::numeric_limits<float>::max());
  double preciseReal(std::size_t column);
  std::int64_t integer(std::size_t column, std::int64_t lowest, std::int64_t highest);
  std::uint64_t unsignedInteger(std::size_t column);
  /// 0, 1, false or true.
  bool boolean(std::size_t column);

  [[nodiscard]] const std::string& name() const { return records_.name(); }
  /// That of the row, or before the first one that of the header.
  [[nodiscard]] std::uint64_t line() const { return records_.line(); }
  [[noreturn]] void fail(std::size_t column, const std::string& cause) const;

 private:
  void findHeader(const std::vector<std::string>& required, const MistakenTable& mistaken);
  void takeHeader(const std::vector<std::string>& names);
  [[nodiscard]] std::string location() const;
  template <class Number>
  Number parseReal(std::size_t column);
  template <class Number>
  Number parseInteger(std::size_t column, Number lowest, Number highest);

  CsvRecords records_;
  std::vector<std::string> columns_;
  /// For each of columns_, its index in the header, or headerFields_ if it is absent.
  std::vector<std::size_t> positions_;
  std::size_t headerFields_ = 0;
  std::string otherColumn_;
  char separator_ = ',';
  /// The decimal mark that the file has used so far, if any.
  char decimalMark_ = 0;
  std::string scratch_;
};

}  // namespace tpctrack
