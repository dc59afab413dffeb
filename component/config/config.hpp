// The configuration: the files of config/, which are built in, overlaid by the user's file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "component/config/daemon_config.hpp"
#include "tracker/detector/detector.hpp"
#include "tracker/records/settings.hpp"

namespace tpctrack {

struct Config {
  Detector detector;
  Settings settings{};
  DaemonConfig daemon;
  /// Those that it was read from.
  std::vector<std::filesystem::path> files = {};
  /// What is allowed but probably a mistake, for the program to show.
  std::vector<std::string> warnings = {};
  /// That of detector.distortions, if it was read from one.
  std::optional<std::filesystem::path> distortionFile = {};
};

/// What a command line says of the detector. It wins over the file.
struct DetectorChoice {
  /// In place of detector.file.
  std::optional<std::string> file = {};
  /// In place of detector.field_map. An empty name is a uniform field.
  std::optional<std::string> fieldMap = {};
  /// In place of conditions.distortions. An empty name is none.
  std::optional<std::string> distortions = {};
};

/// Its message starts with the file and, where one is at fault, the line and column.
class ConfigError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Reads the configuration anew, with the command line laid over it. Throws ConfigError.
using ConfigSource = std::function<Config()>;

/// The defaults, overlaid by `file` if there is one. Throws ConfigError.
Config loadConfig(const std::optional<std::filesystem::path>& file = std::nullopt, const DetectorChoice& choice = {});

/// The text of a user's file. Throws ConfigError.
std::string readConfigFile(const std::filesystem::path& path);

/// The defaults, overlaid by `text`. Errors name `origin`, and a detector file is sought beside it. Unless the text
/// names such a file, `stored`, if given, takes the place of the default detector and conditions.
Config parseConfig(std::string_view text, const std::filesystem::path& origin, const Detector* stored = nullptr,
                   const DetectorChoice& choice = {});

/// The detector and conditions of a configuration that a recording stores. Its other tables may have keys that this
/// build does not know. Nothing if it describes no detector, as another program's configuration need not.
/// `distortions` is the map that the recording keeps beside the text, if any.
std::optional<Detector> parseStoredDetector(std::string_view text, const std::filesystem::path& origin,
                                            std::shared_ptr<const DistortionMap> distortions = nullptr);

/// For a program that tracks, once its command line is laid over the files. Throws ConfigError if the daemon's values
/// do not fit together, or if the settings could find no track in the detector.
void checkForTracking(const Config& config);

/// A distortion map is too large for the text, which names it by its hash, or by its file if it has one.
enum class NameDistortions { kByHash, kByFile };

/// TOML that loads back to the same values, and holds all of them but a distortion map.
std::string toToml(const Config& config, NameDistortions naming = NameDistortions::kByHash);

/// Covers what decides the tracks: geometry, maps, conditions and settings, but not the detector's name or the daemon.
std::uint64_t configHash(const Config& config);

}  // namespace tpctrack
