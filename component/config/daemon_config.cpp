#include "component/config/daemon_config.hpp"

namespace tpctrack {

std::vector<ConfigField> daemonFields(DaemonConfig& daemon) {
  return {
      {"backend", &daemon.backend},
  };
}

}  // namespace tpctrack
