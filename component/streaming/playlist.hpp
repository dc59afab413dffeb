// A recording's messages as a replay sends them.
#pragma once

#include <deque>
#include <exception>
#include <map>
#include <optional>
#include <string>

#include "component/messages/number_set.hpp"
#include "component/recording/reader.hpp"

namespace tpctrack {

/// Streams are new, and each pass through the file moves the event numbers past those of the pass before. A run starts
/// once and ends once, in the last pass, whether or not the file says so.
class Playlist {
 public:
  Playlist(std::string path, std::uint64_t passes);

  /// The message that take() would give, but for its stream and, at the end of a run, its body. Null at the end.
  [[nodiscard]] const Message* upcoming() const { return queue_.empty() ? nullptr : &queue_.front(); }
  Message take();
  /// From now on it only ends the runs that it has started.
  void stop();

  /// If the file is damaged or repeats an event, the list ends there, and this throws std::runtime_error to say so.
  void checkWhole() const;

 private:
  struct Run {
    bool open = false;
    /// The count and the numbers of the events taken so far.
    std::uint64_t events = 0;
    NumberSet taken{1U << 16U};
  };

  void fill();
  void readAhead();
  void endReading();
  void startNextPass();
  void enqueue(Message message);
  void endRun(RunId id, std::uint64_t timestampNs);

  std::string path_;
  std::uint64_t passesLeft_;
  /// Empty once nothing more is to be read.
  std::optional<RecordingReader> reader_;
  std::uint64_t streamOffset_ = randomId();
  std::uint64_t numberOffset_ = 0;
  std::uint64_t lowestNumber_ = UINT64_MAX;
  std::uint64_t highestNumber_ = 0;
  std::map<RunId, Run> runs_;
  std::deque<Message> queue_;
  std::exception_ptr failure_;
};

}  // namespace tpctrack
