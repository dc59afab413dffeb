// Reads the files of several recorders as one: each file in its order, and among them the lowest event first.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "component/storage/recording_reader.hpp"

namespace tpctrack {

/// `list` is a file's name or, if no file has that name, several with commas between them.
std::vector<std::string> splitRecordings(const std::string& list);

/// Its functions are RecordingReader's, for all files together.
class RecordingSet {
 public:
  explicit RecordingSet(const std::vector<std::string>& paths);

  std::optional<Message> next();
  void reject(std::string_view cause) { files_[current_].reader.reject(cause); }

  [[nodiscard]] bool damaged() const;
  void checkUndamaged() const;
  [[nodiscard]] std::uint64_t skippedBytes() const;
  /// A sentence for each file that was cut off.
  [[nodiscard]] std::vector<std::string> cutOff() const;

 private:
  struct File {
    explicit File(const std::string& path) : reader(path) {}
    RecordingReader reader;
    std::optional<Message> head;
    bool ended = false;
  };

  std::deque<File> files_;
  /// The file of the last message.
  std::size_t current_ = 0;
  /// Counts the runs in the order in which they were met.
  std::map<RunId, std::size_t> runs_;
};

}  // namespace tpctrack
