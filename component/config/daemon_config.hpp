// The daemon's settings. config/daemon.toml holds their values, units and reasons.
#pragma once

#include <string>
#include <vector>

#include "component/config/config_field.hpp"

namespace tpctrack {

struct DaemonConfig {
  std::string backend;
};

/// Every field of `daemon`, which the result points into. Keys lie below the [daemon] table.
std::vector<ConfigField> daemonFields(DaemonConfig& daemon);

}  // namespace tpctrack
