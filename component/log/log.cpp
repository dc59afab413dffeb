#include "component/log/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace tpctrack {
namespace {

void write(spdlog::level::level_enum level, std::string_view text) {
  static const auto logger = [] {
    auto made = std::make_shared<spdlog::logger>("tpctrack", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  logger->log(level, spdlog::string_view_t(text.data(), text.size()));
}

}  // namespace

void logInfo(std::string_view text) { write(spdlog::level::info, text); }
void logWarning(std::string_view text) { write(spdlog::level::warn, text); }
void logError(std::string_view text) { write(spdlog::level::err, text); }

}  // namespace tpctrack
