#include "component/storage/growing_table.hpp"

#include <algorithm>
#include <fstream>
#include <utility>

#include "component/storage/overwrite_guard.hpp"

namespace tpctrack {

GrowingTable::GrowingTable(std::filesystem::path path, std::string columns)
    : path_(std::move(path)), columns_(std::move(columns)) {}

CsvWriter& GrowingTable::beginEvent(std::string_view optionalColumns) {
  ofEvent_ = std::ranges::count(optionalColumns, ',');
  if (!writer_) {
    checkHoldsNoRecording(path_);
    writer_.emplace(path_, columns_ + std::string(optionalColumns));
  } else if (ofEvent_ > ofFile_) {
    widen(optionalColumns, ofEvent_ - ofFile_);
  }
  ofFile_ = std::max(ofFile_, ofEvent_);
  return *writer_;
}

void GrowingTable::endRow() {
  addEmptyCells(ofFile_ - ofEvent_);
  writer_->endRow();
}

void GrowingTable::close() {
  if (writer_) writer_->close();
}

void GrowingTable::widen(std::string_view optionalColumns, std::ptrdiff_t added) {
  writer_->close();
  std::ifstream earlier(path_);
  std::string row;
  if (!std::getline(earlier, row)) throwFileError("read back", path_);
  // The stream keeps the old rows readable while a new file takes their name.
  std::filesystem::remove(path_);
  writer_.emplace(path_, columns_ + std::string(optionalColumns));
  while (std::getline(earlier, row)) {
    writer_->verbatim(row);
    addEmptyCells(added);
    writer_->endRow();
  }
  if (earlier.bad()) throwFileError("read back", path_);
}

void GrowingTable::addEmptyCells(std::ptrdiff_t count) {
  for (; count > 0; --count) writer_->cells("");
}

}  // namespace tpctrack
