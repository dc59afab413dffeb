#include "component/storage/o2_files.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "component/storage/o2_bytes.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack::o2dump {
namespace {

namespace fs = std::filesystem;

constexpr float kKilogaussPerTesla = 10;
constexpr std::string_view kEventPrefix = "event.";

/// It follows its size, as a u64. Later versions of O2 add members at its end.
struct SettingsRecord {
  float kilogauss = 0;
  std::int32_t constantField = 1;
  std::int32_t homeMadeEvents = 0;
  /// 0 for triggered events. If it is negative, each time frame ends with its last cluster.
  std::int32_t lastTimeBin = 0;
  std::int32_t needsClustering = 0;
  std::int32_t compressed = 0;
};

static_assert(sizeof(SettingsRecord) == 24);

}  // namespace

fs::path settingsPath(const fs::path& folder) { return folder / "settings.dump"; }

fs::path eventPath(const fs::path& folder, std::uint64_t number) {
  return folder / fmt::format("{}{}.dump", kEventPrefix, number);
}

std::map<std::uint64_t, fs::path> listEvents(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  if (error) throw std::system_error(error, "cannot read the folder " + folder.string());
  std::map<std::uint64_t, fs::path> events;
  for (const fs::path& path : entries) {
    const std::string name = path.filename();
    if (!name.starts_with(kEventPrefix) || !name.ends_with(".dump")) continue;
    std::uint64_t number = 0;
    std::from_chars(name.data() + kEventPrefix.size(), name.data() + name.size(), number);
    // Passing over "event.07.dump" would lose an event without a word.
    if (name != eventPath("", number)) {
      throw std::runtime_error(path.string() + ": the name is not event.N.dump, with N a number without leading zeros");
    }
    events.emplace(number, path);
  }
  return events;
}

DumpSettings readSettings(const fs::path& path) {
  Input input(path);
  const auto size = input.read<std::uint64_t>("the size of the settings");
  if (size < sizeof(SettingsRecord)) {
    input.fail(
        fmt::format("settings of {} bytes are not understood, only those of {} or more; --bz gives the field instead",
                    size, sizeof(SettingsRecord)));
  }
  input.expect(size, 1, "the settings");
  const auto record = input.read<SettingsRecord>("the settings");
  const float bz = record.kilogauss / kKilogaussPerTesla;
  if (!(std::abs(bz) <= kMaxField)) {
    input.fail(fmt::format("the field is {} kG, not a number within {} T of 0", record.kilogauss, kMaxField));
  }
  return {bz, record.constantField != 0, record.lastTimeBin != 0, record.lastTimeBin > 0 ? record.lastTimeBin + 1U : 0};
}

void writeSettings(const fs::path& path, const DumpSettings& settings) {
  const std::uint64_t size = sizeof(SettingsRecord);
  const SettingsRecord record{
      .kilogauss = settings.bz * kKilogaussPerTesla,
      .constantField = settings.uniformField ? 1 : 0,
      .lastTimeBin = settings.continuous ? std::max(1, static_cast<std::int32_t>(settings.frameBins) - 1) : 0};
  std::string bytes;
  append(bytes, &size);
  append(bytes, &record);
  writeWholeFile(path, bytes);
}

}  // namespace tpctrack::o2dump
