// The messages of recordings as a replay sends them.
#pragma once

#include <deque>
#include <exception>
#include <map>
#include <optional>
#include <string>

#include "component/farm/replay.hpp"
#include "component/protocol/number_set.hpp"
#include "component/storage/conditions_file.hpp"
#include "component/storage/recording_reader.hpp"

namespace tpctrack {

/// Streams are new, and each pass through the files moves the event numbers past those of the pass before. A run starts
/// once and ends once, in the last pass, whether or not the files say so, and may go on from one to the next.
class Playlist {
 public:
  /// Throws if a file cannot be read.
  explicit Playlist(const ReplayOptions& options);

  /// The message that take() would give, but for its stream and, at the end of a run, its body. Null at the end.
  [[nodiscard]] const Message* upcoming() const { return queue_.empty() ? nullptr : &queue_.front(); }
  /// If that is an event: by how many seconds its timestamp is past all others of its pass since a run started.
  [[nodiscard]] double upcomingDelay() const { return delay_; }
  /// Whether it is a further part of an event of which one has been taken.
  [[nodiscard]] bool upcomingContinuesEvent() const;
  Message take();
  /// Of the files' bytes in all passes, from 0 to 1.
  [[nodiscard]] double share() const;
  /// From now on it only ends the runs that it has started.
  void stop();

  /// Throws std::runtime_error if damage was skipped, or if the list has ended early, as at an event that comes twice.
  void checkWhole() const;

 private:
  struct Run {
    bool open = false;
    /// The count and the numbers of the events taken so far.
    std::uint64_t events = 0;
    NumberSet taken{1U << 16U};
    /// Those whose only or last message has been read.
    NumberSet closed{1U << 16U};
  };

  void fill();
  void readAhead();
  void endReading();
  void startNextPass();
  void open(std::size_t file);
  void closeFile();
  void updateDelay(const v1::Envelope& event);
  void enqueue(Message message);
  void endRun(RunId id, std::uint64_t timestampNs);

  const ReplayOptions& options_;
  std::optional<ConditionsFile> conditions_;
  std::size_t file_ = 0;
  std::uint64_t passBytes_ = 0;
  /// Of the files that have been read to their ends.
  double doneBytes_ = 0;
  std::optional<std::uint64_t> latestNs_;
  double delay_ = 0;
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
  /// What the first pass has skipped, file by file.
  std::string damage_;
};

}  // namespace tpctrack
