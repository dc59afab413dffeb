#include "component/text/csv_records.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace tpctrack {
namespace {

constexpr std::size_t kBufferBytes = 4 * CsvRecords::kMaxRecordBytes;

bool endsLine(char letter) { return letter == '\n' || letter == '\r'; }
bool isBlank(char letter, char separator) { return letter == ' ' || (letter == '\t' && separator != '\t'); }

/// The quote that closes a field, passing over doubled ones; `end` if there is none.
const char* closingQuote(const char* at, const char* end) {
  for (at = std::find(at, end, '"'); end - at >= 2 && at[1] == '"';) at = std::find(at + 2, end, '"');
  return at;
}

}  // namespace

CsvRecords::CsvRecords(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose),
      buffer_(std::make_unique_for_overwrite<char[]>(kBufferBytes)) {
  if (!file_) throw std::system_error(errno, std::generic_category(), name_);
  refill();
  if (unread_.starts_with("\xEF\xBB\xBF")) unread_.remove_prefix(3);
}

/// Afterwards the unread bytes hold a whole record, unless it is too long.
void CsvRecords::refill() {
  if (exhausted_ || unread_.size() > kMaxRecordBytes + 2) return;
  std::ranges::copy(unread_, buffer_.get());
  const std::size_t wanted = kBufferBytes - unread_.size();
  const std::size_t got = gzfread(buffer_.get() + unread_.size(), 1, wanted, file_.get());
  checkRead();
  exhausted_ = got < wanted;
  unread_ = {buffer_.get(), unread_.size() + got};
}

void CsvRecords::checkRead() const {
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw std::system_error(errno, std::generic_category(), name_);
  if (error != Z_OK) {
    throw std::runtime_error(name_ + ": the gzipped file is " + (error == Z_BUF_ERROR ? "cut off" : "damaged"));
  }
  // A pipe has no offset, and no size to hold it to.
  const z_off_t stored = gzoffset(file_.get());
  if (stored >= 0 &&
      static_cast<std::uint64_t>(gztell(file_.get())) > kGzipAllowanceBytes + kMaxGzipExpansion * stored) {
    throw std::runtime_error(name_ + ": the gzipped file expands to more than the limit of " +
                             std::to_string(kMaxGzipExpansion) + " times its size; unpack it first");
  }
}

/// Returns where the field ends: at a separator, a line's end or `end`.
const char* CsvRecords::readField(const char* at, const char* end, char separator) {
  while (at != end && isBlank(*at, separator)) ++at;
  const char* const begin = at;
  const char* close = nullptr;
  if (at != end && *at == '"') {
    close = closingQuote(at + 1, end);
    if (close == end) {
      openQuote_ = true;
      close = nullptr;
    } else {
      recordLines_ += std::count(at, close, '\n');
      at = close + 1;
    }
  }
  const char other = separator == ' ' ? '\t' : separator;
  while (at != end && *at != separator && *at != other && !endsLine(*at)) ++at;
  const char* last = at;
  while (last != begin && isBlank(last[-1], separator)) --last;
  if (close != nullptr && close + 1 == last) {
    std::string_view inner(begin + 1, close);
    inner.remove_prefix(std::min(inner.find_first_not_of(' '), inner.size()));
    fields_.push_back(inner.substr(0, inner.find_last_not_of(' ') + 1));
  } else {
    fields_.emplace_back(begin, last);
  }
  return at;
}

bool CsvRecords::peek(char separator) {
  refill();
  if (unread_.empty()) return false;
  fields_.clear();
  recordLines_ = 1;
  openQuote_ = false;
  const char* const end = unread_.data() + unread_.size();
  const char* at = readField(unread_.data(), end, separator);
  while (at != end && !endsLine(*at)) at = readField(at + 1, end, separator);
  if (static_cast<std::size_t>(at - unread_.data()) > kMaxRecordBytes) {
    throw std::runtime_error(name_ + ":" + std::to_string(line_) + ": the line is longer than the limit of 1 MiB");
  }
  if (end - at >= 2 && at[0] == '\r' && at[1] == '\n') ++at;
  recordBytes_ = at - unread_.data() + (at == end ? 0 : 1);
  return true;
}

void CsvRecords::advance() {
  unread_.remove_prefix(recordBytes_);
  line_ += recordLines_;
  recordBytes_ = 0;
  recordLines_ = 0;
}

}  // namespace tpctrack
