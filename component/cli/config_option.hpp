// The --config option, and those that win over its file's detector.
#pragma once

#include <optional>
#include <string>

#include "component/cli/command.hpp"
#include "component/config/config.hpp"
#include "component/text/log.hpp"

namespace tpctrack {

class ConfigOption {
 public:
  void declare(Arguments& arguments, const std::string& help = "TOML that overlays the built-in configuration") {
    arguments.option("--config", &file_, help).valueName("FILE");
    arguments.option("--detector", &detector_.file, "A built-in detector, such as alice-run3, or a detector file")
        .valueName("NAME");
    arguments.option("--field-map", &detector_.fieldMap, "CSV with r, z, br and bz, as shares of each event's Bz")
        .valueName("FILE");
    arguments.option("--distortions", &detector_.distortions, "CSV with side, r, phi, z, dr, drphi and dz")
        .valueName("FILE");
  }
  [[nodiscard]] const std::optional<std::string>& file() const { return file_; }
  [[nodiscard]] const DetectorChoice& detector() const { return detector_; }
  [[nodiscard]] Config load() const {
    Config config = loadConfig(file_, detector_);
    for (const std::string& warning : config.warnings) logWarning(warning);
    return config;
  }

 private:
  std::optional<std::string> file_;
  DetectorChoice detector_;
};

}  // namespace tpctrack
