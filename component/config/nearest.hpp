// "Did you mean" for misspelt names.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tpctrack {

/// The candidate fewest edits away, letter case aside. A key put under the wrong table finds its namesake.
std::string nearestKey(std::string_view key, std::span<const std::string> candidates);

}  // namespace tpctrack
