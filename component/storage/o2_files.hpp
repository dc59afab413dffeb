// The names of the files in an event folder of ALICE O2's standalone benchmark, and its settings.dump.
// Readers throw std::runtime_error, naming the file and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

namespace tpctrack::o2dump {

struct DumpSettings {
  /// Tesla.
  float bz = 0;
  bool uniformField = true;
  /// Time frames of continuous readout, in place of triggered events.
  bool continuous = false;
  /// Their length, or 0 if the settings leave it open.
  std::uint32_t frameBins = 0;
};

std::filesystem::path settingsPath(const std::filesystem::path& folder);
std::filesystem::path eventPath(const std::filesystem::path& folder, std::uint64_t number);
/// The folder's event files, by their numbers.
std::map<std::uint64_t, std::filesystem::path> listEvents(const std::filesystem::path& folder);

DumpSettings readSettings(const std::filesystem::path& path);
void writeSettings(const std::filesystem::path& path, const DumpSettings& settings);

}  // namespace tpctrack::o2dump
