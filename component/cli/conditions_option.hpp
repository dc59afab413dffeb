// The option of the commands that take events from files.
#pragma once

#include <optional>
#include <string>

#include "component/cli/command.hpp"

namespace tpctrack {

inline void declareConditions(Arguments& arguments, std::optional<std::string>& file) {
  arguments.option("--conditions", &file, "CSV with first_event, and the drift_velocity or distortions from there on")
      .valueName("FILE");
}

}  // namespace tpctrack
