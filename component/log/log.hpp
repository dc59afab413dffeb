// Lines for operators, on standard error. Any thread may write them.
#pragma once

#include <string_view>

namespace tpctrack {

/// From now on each line is a JSON object with "time", "level" and "message". Call it before any thread starts.
void logAsJson();

void logInfo(std::string_view text);
void logWarning(std::string_view text);
void logError(std::string_view text);
/// Why the program ends.
void logFailure(std::string_view text);

}  // namespace tpctrack
