#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "component/config/detector_reader.hpp"
#include "component/config/schema.hpp"
#include "component/protocol/distortion_values.hpp"
#include "component/text/log.hpp"
#include "tracker/records/derived_settings.hpp"

namespace tpctrack {
namespace {

using Need = TomlSchema::Need;

constexpr std::size_t kMaxFileBytes = 1U << 20U;

std::vector<OutputConfig> readOutputs(const TomlValue& array) {
  std::vector<OutputConfig> outputs;
  for (const TomlValue& table : array.elements()) {
    TomlSchema schema;
    for (const ConfigField& field : outputFields(outputs.emplace_back())) {
      schema.add("", field.key == "endpoint" ? Need::kRequired : Need::kOptional, {field});
    }
    schema.read(table);
  }
  return outputs;
}

void readDefaults(const std::string& table, const std::vector<ConfigField>& fields) {
  TomlSchema schema;
  schema.add(table, Need::kRequired, fields);
  schema.read({parseBuiltIn(table + ".toml"), ""});
}

}  // namespace

std::string readConfigFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMaxFileBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (file.good()) throw ConfigError(path.string() + ": larger than the limit of 1 MiB");
  if (!file.eof()) throw ConfigError(path.string() + ": " + std::generic_category().message(errno));
  text.resize(file.gcount());
  return text;
}

Config parseConfig(std::string_view text, const std::filesystem::path& origin, const Detector* stored,
                   const DetectorChoice& choice) {
  const toml::table user = parseToml(text, origin);
  Config config;
  readDefaults("tracking", trackingFields(config.settings));
  readDefaults("daemon", daemonFields(config.daemon));
  DetectorReader detector(user, origin, stored, choice);
  TomlSchema schema = detector.userSchema();
  schema.add("tracking", Need::kOptional, trackingFields(config.settings));
  schema.add("daemon", Need::kOptional, daemonFields(config.daemon));
  schema.add("daemon.outputs", Need::kOptional,
             [&](const TomlValue& value) { config.daemon.moreOutputs = readOutputs(value); });
  schema.read({user, ""});
  KeyFiles& keys = config.daemon.keys;
  for (std::string* file : {&keys.key, &keys.allow, &keys.serverKey}) {
    if (!file->empty()) *file = std::filesystem::absolute(origin.parent_path() / *file);
  }
  detector.finish(config);
  detector.checkRowsDoNotOverlap();
  return config;
}

std::optional<Detector> parseStoredDetector(std::string_view text, const std::filesystem::path& origin,
                                            std::shared_ptr<const DistortionMap> distortions) {
  toml::table stored;
  try {
    stored = parseToml(text, origin);
  } catch (const ConfigError&) {
    return std::nullopt;
  }
  if (!stored.at_path("detector.regions") && !stored.at_path("detector.file")) return std::nullopt;
  for (auto table = stored.begin(); table != stored.end();) {
    table = table->first == "detector" || table->first == "conditions" ? std::next(table) : stored.erase(table);
  }
  // A recording holds its map, and opens no file for it.
  if (!stored.at_path("detector.field_map").value_or(std::string()).empty()) {
    throw ConfigError(origin.string() + ": its configuration names a field map's file in place of holding the map");
  }
  const std::string named = stored.at_path("conditions.distortions.hash").value_or(std::string());
  if (distortions && named != fmt::format("{:016x}", distortionHash(*distortions))) distortions.reset();
  if (!distortions && !named.empty()) {
    logWarning(fmt::format("{} lacks the distortion map {} that its configuration names; give it with --distortions",
                           origin.string(), named));
  }
  if (toml::table* conditions = stored["conditions"].as_table()) conditions->erase("distortions");
  DetectorReader detector(stored, origin, nullptr, {});
  detector.userSchema().read({stored, ""});
  Config config;
  detector.finish(config);
  config.detector.distortions = std::move(distortions);
  return config.detector;
}

void checkForTracking(const Config& config) {
  checkDaemon(config.daemon, config.detector.sliceCount());
  try {
    settingsFor(config.detector, config.settings);
  } catch (const std::invalid_argument& fault) {
    const std::string file = config.files.empty() ? "" : config.files.back().string() + ": ";
    throw ConfigError(file + "with the detector " + config.detector.name + ", " + fault.what());
  }
}

Config loadConfig(const std::optional<std::filesystem::path>& file, const DetectorChoice& choice) {
  if (!file) return parseConfig("", "the defaults", nullptr, choice);
  Config config = parseConfig(readConfigFile(*file), *file, nullptr, choice);
  config.files.push_back(*file);
  return config;
}

}  // namespace tpctrack
