// The layout of a .tpc file, as docs/formats.md gives it: a FileHeader, records, and an end mark.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace tpctrack::recording {

static_assert(std::endian::native == std::endian::little, "headers are written as they lie in memory");

struct FileHeader {
  /// As in PNG, these bytes show a transfer that changed line ends or dropped the top bit.
  std::array<char, 8> magic{'\x89', 'T', 'P', 'C', '\r', '\n', '\x1a', '\n'};
  std::uint32_t version = 1;
  std::uint32_t reserved = 0;
};

enum Compression : std::uint32_t {
  kUncompressed = 0,
  /// One frame, which states the size of its contents.
  kZstd = 1,
};

/// The envelope and the body follow. With both sizes 0 it is the end mark.
struct RecordHeader {
  std::uint64_t payloadChecksum = 0;
  std::uint32_t envelopeBytes = 0;
  /// As stored.
  std::uint32_t bodyBytes = 0;
  /// Of the body.
  std::uint32_t compression = kUncompressed;
  /// Of the fields above, so that a damaged size is not taken for a file that was cut off.
  std::uint32_t headerChecksum = 0;
};

static_assert(sizeof(FileHeader) == 16 && sizeof(RecordHeader) == 24);

/// A file's bodies, decompressed, may be this many times its size, and kExpansionAllowanceBytes more. That bounds the
/// time and memory that a small file can cost. Clusters' ids differ, so no sound event comes near it.
inline constexpr std::uint64_t kMaxExpansion = 1000;
inline constexpr std::uint64_t kExpansionAllowanceBytes = 16U << 20U;

std::uint64_t payloadChecksum(std::string_view envelope, std::string_view body);
std::uint32_t headerChecksum(const RecordHeader& header);

template <class Header>
std::string_view headerBytes(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

}  // namespace tpctrack::recording
