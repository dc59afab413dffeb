// What a command declares, as data from which the man pages and the shell's completion are written.
#pragma once

#include <string>
#include <vector>

#include "component/cli/command.hpp"

namespace tpctrack {

struct ArgumentUsage {
  /// "-o" and "--output", or a positional argument's one name.
  std::vector<std::string> names;
  std::string help;
  /// Empty for a flag.
  std::string valueName;
  std::string defaultValue{};
  std::vector<std::string> choices{};
  bool isRequired = false;
  bool isList = false;

  [[nodiscard]] bool isPositional() const { return !names.front().starts_with('-'); }
};

/// In the order of their declaration, after the parser's own --help.
std::vector<ArgumentUsage> usageOf(const Registration& registration);

}  // namespace tpctrack
