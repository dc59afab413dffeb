// Splits a CSV file into records and fields, a piece of the file at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;

namespace tpctrack {

class CsvRecords {
 public:
  static constexpr std::size_t kMaxRecordBytes = 1U << 20U;

  /// A gzipped file may expand to this many times its size, and kGzipAllowanceBytes more. Tables shrink 3 to 20 times.
  static constexpr std::uint64_t kMaxGzipExpansion = 200;
  static constexpr std::uint64_t kGzipAllowanceBytes = 16U << 20U;

  /// "-" is standard input. The file may be gzipped. Throws std::runtime_error if it cannot be read.
  explicit CsvRecords(const std::string& path);

  /// Splits the next record without moving past it; false at the end of the file. The separator ' ' stands for any
  /// run of blanks. Fields come without surrounding blanks and quotes, and are valid until the next call.
  bool peek(char separator);
  /// Moves past the record that was peeked at.
  void advance();

  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  /// Whether a field starts with a quote that nothing closes, and that was taken as plain text.
  [[nodiscard]] bool hasOpenQuote() const { return openQuote_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The line, from 1, on which the record starts.
  [[nodiscard]] std::uint64_t line() const { return line_; }

 private:
  void refill();
  void checkRead() const;
  const char* readField(const char* at, const char* end, char separator);

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  /// Not cleared, so a small file touches few of its pages.
  std::unique_ptr<char[]> buffer_;
  std::string_view unread_;
  std::vector<std::string_view> fields_;
  std::size_t recordBytes_ = 0;
  std::uint64_t recordLines_ = 0;
  std::uint64_t line_ = 1;
  bool openQuote_ = false;
  bool exhausted_ = false;
};

}  // namespace tpctrack
