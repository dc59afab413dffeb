// A named, writable value of the configuration, so that its reader and writer need no list of their own.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <variant>
#include <vector>

namespace tpctrack {

struct ConfigField {
  /// Dotted, below the table that the list of fields belongs to.
  std::string key;
  std::variant<int*, std::int64_t*, float*, double*, bool*, std::string*, std::vector<std::string>*> value;
  /// The inclusive range of a number.
  double lowest = std::numeric_limits<double>::lowest();
  double highest = std::numeric_limits<double>::max();
  /// The words that a string, or each of a list, may be. With none, any.
  std::vector<std::string> choices = {};
};

/// "a, b, c"
inline std::string listOf(const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words) list.append(list.empty() ? "" : ", ").append(word);
  return list;
}

}  // namespace tpctrack
