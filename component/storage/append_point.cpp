#include "component/storage/append_point.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

#include "component/storage/recording_reader.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// A power cut can leave a file with its new size, but zeros in place of what had not been synced.
std::uint64_t sizeWithoutZeroTail(const std::string& path, std::uint64_t size) {
  constexpr std::uint64_t kChunkBytes = 1U << 16U;
  std::ifstream file(path, std::ios::binary);
  for (std::uint64_t start = size; start > 0;) {
    std::string chunk(std::min(start, kChunkBytes), '\0');
    start -= chunk.size();
    file.seekg(static_cast<std::streamoff>(start)).read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    if (!file) throwFileError("read", path);
    if (const std::size_t last = chunk.find_last_not_of('\0'); last != std::string::npos) return start + last + 1;
  }
  return 0;
}

}  // namespace

AppendPoint findAppendPoint(const std::string& path, const std::function<void(const Message&)>& onMessage) {
  if (!std::filesystem::is_regular_file(path)) throw NotARecording(path + " is not a file that can be continued");
  const std::uint64_t size = std::filesystem::file_size(path);
  if (size == 0) return {};
  const std::uint64_t zerosFrom = sizeWithoutZeroTail(path, size);
  const auto dropZeros = [&](std::uint64_t keptBytes) {
    logWarning(fmt::format("{} has only zeros from byte {}, as after a power cut; going on from byte {}", path,
                           zerosFrom, keptBytes));
    return AppendPoint{keptBytes, false};
  };
  if (zerosFrom == 0) return dropZeros(0);

  std::uint64_t keptBytes = 0;
  bool endsInZeros = false;
  RecordingReader reader(path, [&](const Damage& damage) {
    endsInZeros = damage.end == size && damage.faultEnd > zerosFrom;
    if (endsInZeros) return;
    warnOfDamage(damage);
    keptBytes = damage.end;
  });
  keptBytes = endsInZeros ? 0 : reader.wholeBytes();
  while (const std::optional<Message> message = reader.next()) {
    onMessage(*message);
    keptBytes = reader.wholeBytes();
  }
  if (endsInZeros) return dropZeros(keptBytes);
  if (reader.cutOff() && !reader.finished()) logInfo(*reader.cutOff() + "; going on from there");
  return {keptBytes, reader.finished()};
}

}  // namespace tpctrack
