#include <fmt/core.h>

#include <stdexcept>

#include "component/cli/config_option.hpp"
#include "component/storage/event_reader.hpp"
#include "component/storage/run_configs.hpp"

namespace tpctrack {
namespace {

class PrintConfig : public Command {
  void declare(Arguments& arguments) override {
    config_.declare(arguments);
    arguments.option("--recording", &recording_, "Start from the detector and the map that its first run stores")
        .valueName("FILE");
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

  void run() override {
    const Config config = load();
    checkForTracking(config);
    fmt::print("# Settings hash {:016x}\n\n{}", configHash(config), toToml(config, NameDistortions::kByFile));
  }

  ConfigOption config_;
  std::optional<std::string> recording_;
};

const Registration kConfig("config", "Check the configuration and print all of it",
                           "tpctrack config --config farm.toml", makeCommand<PrintConfig>);

}  // namespace
}  // namespace tpctrack
