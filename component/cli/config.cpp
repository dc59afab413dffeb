#include <fmt/core.h>

#include "component/cli/config_option.hpp"

namespace tpctrack {
namespace {

class PrintConfig : public Command {
  void declare(Arguments& arguments) override { config_.declare(arguments); }

  void run() override {
    const Config config = config_.load();
    checkDaemon(config.daemon, config.detector.sliceCount());
    fmt::print("# Settings hash {:016x}\n\n{}", configHash(config), toToml(config));
  }

  ConfigOption config_;
};

const Registration kConfig("config", "Check the configuration and print all of it",
                           "tpctrack config --config farm.toml", makeCommand<PrintConfig>);

}  // namespace
}  // namespace tpctrack
