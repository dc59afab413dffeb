// Reads a .tpc file or a pipe, one message in memory at a time, and goes on past damage.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "component/protocol/message.hpp"
#include "component/protocol/recent_maps.hpp"
#include "component/storage/pushback_file.hpp"
#include "component/storage/recording_format.hpp"

namespace tpctrack {

struct UnreadableRecording : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct NotARecording : UnreadableRecording {
  using UnreadableRecording::UnreadableRecording;
};
struct UnknownRecordingVersion : UnreadableRecording {
  using UnreadableRecording::UnreadableRecording;
};

/// A stretch that the reader has skipped. Offsets are in bytes from the start of the file.
struct Damage {
  std::uint64_t start = 0;
  /// Where the header or record that is at fault ends, by its own account.
  std::uint64_t faultEnd = 0;
  /// Where reading goes on.
  std::uint64_t end = 0;
  /// Counts the file's stretches, from 1.
  std::uint64_t ordinal = 0;
  /// For people: the file, the bytes, the last whole event and the cause.
  std::string text;
};

/// Logs a file's first hundred stretches.
void warnOfDamage(const Damage& damage);

class RecordingReader {
 public:
  using DamageHandler = std::function<void(const Damage&)>;

  /// Throws NotARecording or UnknownRecordingVersion. Any call throws std::system_error if the system refuses.
  explicit RecordingReader(std::string path, DamageHandler onDamage = warnOfDamage);

  /// The next sound message, or nothing at the end of the file. Callers pass over topics that they do not know.
  /// A distortion map comes attached to the messages that name it.
  std::optional<Message> next();
  /// Counts the message that next() has just given as damage, for a caller that cannot make sense of its body.
  void reject(std::string_view cause);

  /// If anything has been skipped, a sentence that says how much.
  [[nodiscard]] std::optional<std::string> damage() const;
  /// Throws that sentence as std::runtime_error. A command calls it last, having done its work on the rest.
  void checkUndamaged() const;
  [[nodiscard]] std::uint64_t skippedBytes() const { return skippedBytes_; }

  /// Once next() has given nothing: if the file was cut off, a sentence that says where. Callers show it as a warning.
  [[nodiscard]] const std::optional<std::string>& cutOff() const { return cutOff_; }
  /// Whether the last thing read was an end mark.
  [[nodiscard]] bool finished() const { return finished_; }
  /// The size of the file up to the end of the last whole message or skipped stretch.
  [[nodiscard]] std::uint64_t wholeBytes() const { return wholeBytes_; }

 private:
  /// The records of one message that have been read so far, and where they lie.
  struct Bodies {
    Message message;
    std::uint32_t lastIndex = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };

  void readFirstHeader();
  void keepMap(const Message& map);
  /// These three give nothing where they meet anything but a sound record.
  std::optional<recording::RecordHeader> readHeader();
  std::optional<Message> readRecord(const recording::RecordHeader& header);
  std::optional<Bytes> decompress(const Bytes& frame);

  /// `bytes` have just been read in place of a header.
  void skipFaultyHeader(std::string_view bytes, std::string_view cause);
  void skipFaultyPayload(std::string_view envelope, std::string_view body, bool whole);
  [[nodiscard]] bool atHeaderOrEnd();
  /// Moves to the next sound record header. False at the end of the file, or at about the offset `limit`.
  bool findHeader(std::uint64_t limit = UINT64_MAX);

  /// Of the bytes from start_ to here.
  void reportDamage(std::uint64_t faultEnd, std::string_view cause);
  void reportDamage(std::uint64_t start, std::uint64_t faultEnd, std::uint64_t end, std::string_view cause);
  void reportMissingBodies(const Bodies& bodies);
  void setCutOff(std::uint64_t offset);
  [[nodiscard]] std::string progressText() const;

  PushbackFile input_;
  DamageHandler onDamage_;
  ReceivedMaps maps_;
  /// Of the header or record in hand.
  std::uint64_t start_ = 0;
  std::uint64_t wholeBytes_ = 0;
  std::uint64_t expandedBytes_ = 0;
  std::uint64_t rereadBytes_ = 0;
  std::uint64_t skippedBytes_ = 0;
  std::uint64_t stretches_ = 0;
  std::uint64_t cuts_ = 0;
  /// An event counts as whole once the caller has come back without rejecting it.
  std::optional<v1::Envelope> givenEvent_;
  v1::Envelope lastEvent_;
  std::uint64_t events_ = 0;
  bool finished_ = false;
  bool ended_ = false;
  std::optional<std::string> cutOff_;
};

}  // namespace tpctrack
