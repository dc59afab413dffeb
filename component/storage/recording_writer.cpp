#include "component/storage/recording_writer.hpp"

#include <sys/file.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <filesystem>
#include <stdexcept>

namespace tpctrack {
namespace {

/// Columns of floats gain little from the higher levels, which would hold a chain back.
constexpr int kZstdLevel = 1;

}  // namespace

RecordingWriter::RecordingWriter(const std::string& path, std::uint64_t keptBytes, bool compress)
    : file_(path, OutputFile::kAppend), bytes_(keptBytes), compress_(compress) {
  if (std::filesystem::is_regular_file(path)) {
    if (flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw std::runtime_error("cannot write " + path + ": another program is writing it");
    }
    if (ftruncate(file_.descriptor(), static_cast<off_t>(keptBytes)) != 0) throwFileError("write", path);
  }
  if (keptBytes > 0) return;
  put(recording::headerBytes(recording::FileHeader()));
  flush();
}

void RecordingWriter::write(const Message& message) {
  if (const std::optional<Message> map = maps_.dueBefore(message)) {
    writeAlone(*map);
    maps_.add(*map);
  }
  writeAlone(message);
}

void RecordingWriter::writeAlone(const Message& message) {
  v1::Envelope envelope = message.envelope;
  envelope.set_version(kProtocolVersion);
  envelope.clear_session();
  envelope.clear_sequence();
  if (message.bodyCount() > 1) envelope.set_bodies(static_cast<std::uint32_t>(message.bodyCount()));
  for (std::uint32_t index = 0; index < message.bodyCount(); ++index) {
    envelope.set_body_index(index);
    writeBody(envelope, message.bodyAt(index).view());
  }
}

void RecordingWriter::writeBody(const v1::Envelope& envelope, std::string_view body) {
  if (compress_) {
    // With no more capacity than the body takes, zstd fails on one that it cannot shrink.
    std::size_t size = 0;
    const Bytes frame = Bytes::make(
        body.size(), [&](char* to) { size = ZSTD_compress(to, body.size(), body.data(), body.size(), kZstdLevel); });
    if (ZSTD_isError(size) == 0 && body.size() <= recording::kMaxExpansion * size) {
      return writeRecord(envelope.SerializeAsString(), frame.view().substr(0, size), recording::kZstd);
    }
  }
  writeRecord(envelope.SerializeAsString(), body);
}

void RecordingWriter::finish(bool sync) {
  writeRecord("", "");
  if (sync) file_.sync();
  file_.close();
}

void RecordingWriter::writeRecord(std::string_view envelope, std::string_view body,
                                  recording::Compression compression) {
  recording::RecordHeader header;
  header.compression = compression;
  header.payloadChecksum = recording::payloadChecksum(envelope, body);
  header.envelopeBytes = static_cast<std::uint32_t>(envelope.size());
  header.bodyBytes = static_cast<std::uint32_t>(body.size());
  header.headerChecksum = recording::headerChecksum(header);
  put(recording::headerBytes(header));
  put(envelope);
  put(body);
}

void RecordingWriter::put(std::string_view bytes) {
  file_.write(bytes);
  bytes_ += bytes.size();
}

}  // namespace tpctrack
