#include "component/storage/recording_reader.hpp"

#include <fmt/format.h>
#include <zstd.h>

#include <array>
#include <cstring>
#include <utility>

#include "component/text/log.hpp"

namespace tpctrack {
namespace {

using recording::FileHeader;
using recording::headerBytes;
using recording::RecordHeader;

constexpr FileHeader kFileHeader;
constexpr std::uint64_t kMaxLoggedStretches = 100;
/// The file header has no checksum, so a version past this, or 0, is taken for damage.
constexpr std::uint32_t kHighestPlausibleVersion = 255;
/// A file with a wrong header is a damaged recording if a sound record header starts within this many bytes.
constexpr std::uint64_t kMaxDamagedStartBytes = 1U << 20U;
/// Forged headers could have every byte read again for each of them. This many passes keep the time linear.
constexpr std::uint64_t kMaxRereads = 4;

bool hasPossibleSizes(const RecordHeader& header) {
  return header.envelopeBytes <= kMaxEnvelopeBytes && header.bodyBytes <= kMaxBodyBytes;
}

/// The cheap tests come first, since a search asks at every byte.
bool startsRecord(std::string_view bytes) {
  RecordHeader header;
  if (bytes.size() < sizeof header) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  return hasPossibleSizes(header) && header.compression <= recording::kZstd && header.payloadChecksum != 0 &&
         recording::headerChecksum(header) == header.headerChecksum;
}

/// Whether `bytes` end just where a record or a file header within them does.
bool endsWithRecord(std::string_view bytes) {
  if (bytes.ends_with(headerBytes(kFileHeader))) return true;
  for (RecordHeader header; bytes.size() >= sizeof header; bytes.remove_prefix(1)) {
    std::memcpy(&header, bytes.data(), sizeof header);
    if (sizeof header + header.envelopeBytes + header.bodyBytes == bytes.size() && startsRecord(bytes)) return true;
  }
  return false;
}

/// The envelope of a damaged record has no checksum of its own.
std::string guessContents(std::string_view bytes) {
  v1::Envelope envelope;
  const bool readable = envelope.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  return readable && envelope.version() == kProtocolVersion ? "; it seems to have been " + describe(envelope) : "";
}

bool isFurtherBody(const v1::Envelope& record, const v1::Envelope& first, std::uint32_t lastIndex) {
  return record.body_index() == lastIndex + 1 && record.bodies() == first.bodies() &&
         record.stream() == first.stream() && record.run() == first.run() && record.event() == first.event();
}

}  // namespace

void warnOfDamage(const Damage& damage) {
  if (damage.ordinal > kMaxLoggedStretches) return;
  logWarning(damage.text + (damage.ordinal == kMaxLoggedStretches ? "; further damage is only counted" : ""));
}

RecordingReader::RecordingReader(std::string path, DamageHandler onDamage)
    : input_(std::move(path)), onDamage_(std::move(onDamage)) {
  readFirstHeader();
}

std::optional<Message> RecordingReader::next() {
  if (givenEvent_) {
    lastEvent_ = *std::exchange(givenEvent_, std::nullopt);
    ++events_;
  }
  std::optional<Bodies> bodies;
  const std::uint64_t faultsBefore = stretches_ + cuts_;
  const auto dropBodies = [&] {
    if (!bodies) return;
    // Damage or a cut that has been reported is the cause, and needs no second report.
    if (stretches_ + cuts_ == faultsBefore) reportMissingBodies(*bodies);
    bodies.reset();
  };
  while (!ended_) {
    const std::optional<RecordHeader> header = readHeader();
    std::optional<Message> record = header ? readRecord(*header) : std::nullopt;
    if (!record) continue;
    if (bodies && isFurtherBody(record->envelope, bodies->message.envelope, bodies->lastIndex)) {
      bodies->message.moreBodies.push_back(record->body);
      bodies->lastIndex = record->envelope.body_index();
    } else {
      dropBodies();
      const std::uint32_t index = record->envelope.body_index();
      bodies = {std::move(*record), index, start_};
    }
    bodies->end = input_.offset();
    Message& message = bodies->message;
    if (message.envelope.body_index() > 0 || message.bodyCount() < message.envelope.bodies()) continue;
    message.envelope.clear_bodies();
    start_ = bodies->start;
    wholeBytes_ = bodies->end;
    if (message.topic() == v1::TOPIC_DISTORTION_MAP) {
      keepMap(message);
      bodies.reset();
      continue;
    }
    maps_.attach(message);
    if (message.isEvent()) givenEvent_ = message.envelope;
    return std::move(message);
  }
  dropBodies();
  return std::nullopt;
}

void RecordingReader::keepMap(const Message& map) {
  try {
    maps_.keep(map);
  } catch (const std::runtime_error& fault) {
    reject(fmt::format("{}: {}", describe(map.envelope), fault.what()));
  }
}

void RecordingReader::reportMissingBodies(const Bodies& bodies) {
  const v1::Envelope& envelope = bodies.message.envelope;
  reportDamage(bodies.start, bodies.end, bodies.end,
               fmt::format("{} has only {} of its {} bodies", describe(envelope), bodies.message.bodyCount(),
                           envelope.bodies()));
}

void RecordingReader::reject(std::string_view cause) {
  givenEvent_.reset();
  reportDamage(input_.offset(), cause);
}

std::optional<std::string> RecordingReader::damage() const {
  if (stretches_ == 0) return std::nullopt;
  return fmt::format("{} is damaged: {} bytes were skipped, in {} place{}", input_.path(), skippedBytes_, stretches_,
                     stretches_ == 1 ? "" : "s");
}

void RecordingReader::checkUndamaged() const {
  if (const std::optional<std::string> text = damage()) throw std::runtime_error(*text);
}

void RecordingReader::readFirstHeader() {
  const std::string& path = input_.path();
  FileHeader header;
  const std::string_view bytes = input_.read(&header, sizeof header);
  if (bytes.empty()) throw NotARecording(path + " is empty, not a tpctrack recording");
  if (bytes == headerBytes(kFileHeader)) {
    wholeBytes_ = bytes.size();
  } else if (headerBytes(kFileHeader).starts_with(bytes)) {
    setCutOff(bytes.size());
    ended_ = true;
  } else if (header.magic != kFileHeader.magic) {
    input_.unread(bytes);
    if (!findHeader(kMaxDamagedStartBytes)) {
      throw NotARecording(path + " is not a tpctrack recording; 'tpctrack import' makes one from CSV");
    }
    reportDamage(bytes.size(), "the file header is wrong");
  } else if (header.version > kFileHeader.version && header.version <= kHighestPlausibleVersion) {
    throw UnknownRecordingVersion(fmt::format("{} is a recording of version {}; this program reads version {}", path,
                                              header.version, kFileHeader.version));
  } else {
    skipFaultyHeader(bytes, "the file header is wrong");
  }
}

std::optional<RecordHeader> RecordingReader::readHeader() {
  start_ = input_.offset();
  RecordHeader header;
  const std::string_view bytes = input_.read(&header, sizeof header);
  if (bytes.empty() && finished_) {
    ended_ = true;
    return std::nullopt;
  }
  const bool afterEndMark = std::exchange(finished_, false);
  if (bytes.starts_with(headerBytes(kFileHeader))) {
    // Files joined end to end.
    input_.unread(bytes.substr(sizeof kFileHeader));
    if (!afterEndMark) setCutOff(start_);
  } else if (afterEndMark && !headerBytes(kFileHeader).starts_with(bytes)) {
    skipFaultyHeader(bytes, "other data follows the end mark");
  } else if (bytes.size() < sizeof header) {
    setCutOff(input_.offset());
    ended_ = true;
  } else if (recording::headerChecksum(header) != header.headerChecksum) {
    skipFaultyHeader(bytes, "the checksum of the record's header is wrong");
  } else if (!hasPossibleSizes(header)) {
    skipFaultyHeader(bytes, "the record is larger than any message may be");
  } else if (header.envelopeBytes == 0 && header.bodyBytes == 0) {
    finished_ = true;
  } else {
    return header;
  }
  return std::nullopt;
}

std::optional<Message> RecordingReader::readRecord(const RecordHeader& header) {
  std::string envelope(header.envelopeBytes, '\0');
  envelope.resize(input_.read(envelope.data(), envelope.size()).size());
  std::string_view body;
  Message message{{}, Bytes::make(header.bodyBytes, [&](char* to) { body = input_.read(to, header.bodyBytes); })};
  const bool whole = envelope.size() == header.envelopeBytes && body.size() == header.bodyBytes;
  if (!whole || recording::payloadChecksum(envelope, body) != header.payloadChecksum) {
    skipFaultyPayload(envelope, body, whole);
  } else if (!message.envelope.ParseFromString(envelope)) {
    reject("the record has no valid envelope");
  } else if (header.compression > recording::kZstd || message.envelope.version() != kProtocolVersion) {
    reject(fmt::format("the record has protocol version {} and compression {}; this program reads only {}, and 0 or 1",
                       message.envelope.version(), header.compression, kProtocolVersion));
  } else if (header.compression == recording::kUncompressed) {
    return message;
  } else if (std::optional<Bytes> plain = decompress(message.body)) {
    message.body = std::move(*plain);
    return message;
  }
  return std::nullopt;
}

std::optional<Bytes> RecordingReader::decompress(const Bytes& frame) {
  // Its words for a faulty frame and for an unstated size are the two largest numbers.
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kMaxBodyBytes) {
    reject("the body is not a zstd frame that states a size within the limit");
    return std::nullopt;
  }
  if (expandedBytes_ + size > recording::kExpansionAllowanceBytes + recording::kMaxExpansion * input_.offset()) {
    reject(fmt::format("a body of {} bytes would take the contents past {} times the file's size", size,
                       recording::kMaxExpansion));
    return std::nullopt;
  }
  expandedBytes_ += size;
  std::size_t made = 0;
  Bytes body = Bytes::make(size, [&](char* to) { made = ZSTD_decompress(to, size, frame.data(), frame.size()); });
  if (made == size) return body;
  reject("the body's zstd frame is faulty");
  return std::nullopt;
}

void RecordingReader::skipFaultyHeader(std::string_view bytes, std::string_view cause) {
  const std::uint64_t faultEnd = input_.offset();
  input_.unread(bytes);
  ended_ = !findHeader();
  reportDamage(faultEnd, cause);
}

void RecordingReader::skipFaultyPayload(std::string_view envelope, std::string_view body, bool whole) {
  const std::uint64_t faultEnd = input_.offset();
  const std::string payload = std::string(envelope).append(body);
  // If bytes are missing from the record, sound records lie in what it took for its own. If it is only changed, what
  // looks like a record within it is a sender's data.
  if (!whole || !atHeaderOrEnd() || endsWithRecord(payload)) {
    if (rereadBytes_ + payload.size() <= kMaxRereads * faultEnd) {
      rereadBytes_ += payload.size();
      input_.unread(payload);
    }
    ended_ = !findHeader();
  }
  if (!whole && ended_) return setCutOff(faultEnd);
  reportDamage(faultEnd,
               (whole ? "the record's checksum is wrong" : "the record is cut short") + guessContents(envelope));
}

bool RecordingReader::atHeaderOrEnd() {
  RecordHeader header;
  const std::string_view bytes = input_.read(&header, sizeof header);
  input_.unread(bytes);
  return bytes.empty() || startsRecord(bytes) || bytes.starts_with(headerBytes(kFileHeader));
}

bool RecordingReader::findHeader(std::uint64_t limit) {
  std::array<char, 4096> chunk{};
  while (input_.offset() < limit) {
    const std::string_view bytes = input_.read(chunk.data(), chunk.size());
    std::string_view rest = bytes;
    while (rest.size() >= sizeof(RecordHeader) && !startsRecord(rest)) rest.remove_prefix(1);
    const bool found = rest.size() >= sizeof(RecordHeader);
    if (!found && bytes.size() < chunk.size()) break;
    input_.unread(rest);
    if (found) return true;
  }
  return false;
}

void RecordingReader::reportDamage(std::uint64_t faultEnd, std::string_view cause) {
  reportDamage(start_, faultEnd, input_.offset(), cause);
}

void RecordingReader::reportDamage(std::uint64_t start, std::uint64_t faultEnd, std::uint64_t end,
                                   std::string_view cause) {
  skippedBytes_ += end - start;
  onDamage_({start, faultEnd, end, ++stretches_,
             fmt::format("{} is damaged at byte {}, {}: {}; skipped {} bytes{}", input_.path(), start, progressText(),
                         cause, end - start, ended_ ? ", to the end of the file" : "")});
  wholeBytes_ = end;
}

void RecordingReader::setCutOff(std::uint64_t offset) {
  ++cuts_;
  cutOff_ = fmt::format("{} is cut off at byte {}, {}", input_.path(), offset, progressText());
}

std::string RecordingReader::progressText() const {
  if (events_ == 0) return "before its first event";
  return fmt::format("after {} whole event{}, the last being {}", events_, events_ == 1 ? "" : "s",
                     describe(lastEvent_));
}

}  // namespace tpctrack
