// Lines for operators, on standard error. Any thread may write them.
#pragma once

#include <string_view>

namespace tpctrack {

void logInfo(std::string_view text);
void logWarning(std::string_view text);
void logError(std::string_view text);

}  // namespace tpctrack
