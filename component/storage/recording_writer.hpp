// Writes a .tpc file as a stream. Whatever stops it, the file stays readable up to its last whole message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "component/protocol/message.hpp"
#include "component/protocol/recent_maps.hpp"
#include "component/storage/recording_format.hpp"
#include "component/text/file.hpp"

namespace tpctrack {

/// A run is written as a TOPIC_RUN_START message, the messages of each event, and a TOPIC_RUN_END message.
/// Every call throws std::runtime_error, naming the file, if the system refuses.
class RecordingWriter {
 public:
  /// Replaces the file, or continues it after its first `keptBytes`, as findAppendPoint() gives them.
  explicit RecordingWriter(const std::string& path, std::uint64_t keptBytes = 0, bool compress = false);

  /// With the distortion map that it carries, unless the file has had that lately.
  void write(const Message& message);
  /// Hands what was written to the system, so that it outlives this process.
  void flush() { file_.flush(); }
  /// Waits until the disk holds what was written, so that it outlives a power cut.
  void sync() { file_.sync(); }
  /// Writes the end mark, syncs if asked to, and closes. A file without that mark reads as cut off.
  void finish(bool sync = false);

  /// The size of the file, once flushed.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  void writeAlone(const Message& message);
  void writeBody(const v1::Envelope& envelope, std::string_view body);
  void writeRecord(std::string_view envelope, std::string_view body,
                   recording::Compression compression = recording::kUncompressed);
  void put(std::string_view bytes);

  OutputFile file_;
  std::uint64_t bytes_;
  bool compress_;
  SentMaps maps_;
};

}  // namespace tpctrack
