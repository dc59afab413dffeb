// Values in O2's files. They are read and written as they lie in memory, which recording_format.hpp asserts is
// little-endian.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "component/text/file.hpp"

namespace tpctrack::o2dump {

class Input {
 public:
  explicit Input(const std::filesystem::path& path) : path_(path), file_(std::fopen(path.c_str(), "rbe")) {
    if (!file_) throwFileError("read", path_);
    size_ = std::filesystem::file_size(path);
  }

  /// `what` names the values in the message for a file that ends before they do.
  template <class Value>
  std::vector<Value> readMany(std::size_t count, std::string_view what) {
    expect(count, sizeof(Value), what);
    std::vector<Value> values(count);
    if (count > 0 && std::fread(values.data(), sizeof(Value), count, file_.get()) != count) {
      throwFileError("read", path_);
    }
    offset_ += count * sizeof(Value);
    return values;
  }

  template <class Value>
  Value read(std::string_view what) {
    return readMany<Value>(1, what).front();
  }

  /// Fails unless so many more records are there.
  void expect(std::uint64_t count, std::size_t recordBytes, std::string_view what) const {
    if (count > bytesLeft() / recordBytes) fail(fmt::format("cut off at byte {}, in {}", size_, what));
  }

  void skip(std::uint64_t count, std::size_t recordBytes, std::string_view what) {
    expect(count, recordBytes, what);
    offset_ += count * recordBytes;
    if (fseeko(file_.get(), static_cast<off_t>(offset_), SEEK_SET) != 0) throwFileError("read", path_);
  }

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t bytesLeft() const { return size_ - offset_; }
  [[noreturn]] void fail(const std::string& cause) const { throw std::runtime_error(path_ + ": " + cause); }

 private:
  std::string path_;
  FileHandle file_;
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;
};

template <class Value>
void append(std::string& bytes, const Value* values, std::size_t count = 1) {
  bytes.append(reinterpret_cast<const char*>(values), count * sizeof(Value));
}

}  // namespace tpctrack::o2dump
