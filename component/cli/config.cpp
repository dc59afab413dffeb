#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <stdexcept>

#include "component/cli/config_option.hpp"
#include "component/storage/event_reader.hpp"
#include "component/storage/run_configs.hpp"
#include "component/text/json.hpp"
#include "tracker/records/setting_fields.hpp"

namespace tpctrack {
namespace {

Json rangeOf(const ConfigField& field) {
  const auto bound = [](double value) { return std::abs(value) < std::numeric_limits<double>::max() ? value : Json(); };
  return Json::object(
      {{"lowest", bound(field.lowest)}, {"highest", bound(field.highest)}, {"choices", Json::list(field.choices)}});
}

void printRanges(Config& config) {
  Json ranges = Json::object({});
  for (const ConfigField& field : daemonFields(config.daemon)) ranges.add("daemon." + field.key, rangeOf(field));
  for (const ConfigField& field : outputFields(config.daemon.output)) {
    ranges.add("daemon.outputs." + field.key, rangeOf(field));
  }
  for (const SettingField& field : settingFields(config.settings)) {
    ranges.add(
        "tracking." + field.key,
        Json::object({{"lowest", field.lowest}, {"highest", field.highest}, {"from_detector", field.mayBeDerived}}));
  }
  ranges.print();
}

class PrintConfig : public Command {
  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    arguments.option("--recording", &recording_, "Start from the detector and the map that its first run stores")
        .valueName("FILE");
    arguments.flag("--ranges", &ranges_, "Print instead, as JSON, the values that [daemon] and [tracking] allow");
  }

  [[nodiscard]] Config load() const {
    if (!recording_) return config_.load();
    EventReader reader(*recording_);
    if (!reader.next()) throw std::runtime_error(*recording_ + " holds no event");
    if (StoredDetectors(*recording_).find(reader.producers()) == nullptr) {
      throw std::runtime_error(*recording_ + " stores no detector");
    }
    return RunConfigs(*recording_, {config_.file(), config_.detector()}).of(reader.producers());
  }

  [[nodiscard]] std::string details() const override {
    return R"(The output is TOML that loads back to the same values. Its first line is the settings hash. A
configuration file is UTF-8, of at most 1 MiB and 10,000 dots, which bounds the nesting of its keys.)";
  }

  void run() override {
    Config config = load();
    if (ranges_) return printRanges(config);
    checkForTracking(config);
    fmt::print("# Settings hash {:016x}\n\n{}", configHash(config), toToml(config, NameDistortions::kByFile));
  }

  ConfigOption config_;
  std::optional<std::string> recording_;
  bool ranges_ = false;
};

const Registration kConfig("config", "Check the configuration and print all of it",
                           "tpctrack config --config farm.toml", makeCommand<PrintConfig>);

}  // namespace
}  // namespace tpctrack
