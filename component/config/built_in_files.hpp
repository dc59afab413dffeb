// The files of config/ that the build embeds in the program.
#pragma once

#include <map>
#include <string_view>

namespace tpctrack {

/// Contents by path below config/, such as "detectors/alice-run2.toml".
const std::map<std::string_view, std::string_view>& builtInFiles();

}  // namespace tpctrack
