// A named, writable value of the configuration, so that its reader and writer need no list of their own.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <variant>

namespace tpctrack {

struct ConfigField {
  /// Dotted, below the table that the list of fields belongs to.
  std::string key;
  std::variant<int*, std::int64_t*, float*, double*, bool*, std::string*> value;
  /// The inclusive range of a number.
  double lowest = std::numeric_limits<double>::lowest();
  double highest = std::numeric_limits<double>::max();
};

}  // namespace tpctrack
