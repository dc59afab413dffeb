#include "component/protocol/summary_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace tpctrack {
namespace {

constexpr std::size_t kMaxNamedBlocks = 64;

std::string describeMissing(const v1::Summary& summary) {
  std::vector<std::string> names;
  for (const v1::MissingBlocks& missing : summary.missing()) {
    if (names.size() == kMaxNamedBlocks) {
      names.push_back(fmt::format("and {} more", summary.missing_size() - kMaxNamedBlocks));
      break;
    }
    std::string& name = names.emplace_back(fmt::format("slice {}", missing.slice()));
    if (missing.has_source()) name += fmt::format(" from source {}", missing.source());
    if (missing.parts() > 0) name += fmt::format(" ({} of {} parts came)", missing.parts_received(), missing.parts());
  }
  return fmt::format("missing {}", fmt::join(names, ", "));
}

}  // namespace

std::string describeFlags(const v1::Summary& summary) {
  std::vector<std::string> troubles;
  if (!summary.error().empty()) troubles.push_back("not tracked: " + summary.error());
  if (summary.refusal_count() > 0) troubles.push_back(fmt::format("refusals: {}", summary.refusal_count()));
  troubles.insert(troubles.end(), summary.suspicions().begin(), summary.suspicions().end());
  if (!summary.missing().empty()) troubles.push_back(describeMissing(summary));
  if (!summary.exceeded_limits().empty()) {
    troubles.push_back(fmt::format("limits exceeded: {}", fmt::join(summary.exceeded_limits(), ", ")));
  }
  if (!summary.misplacement().empty()) troubles.push_back("misplaced clusters: " + summary.misplacement());
  return fmt::format("{}", fmt::join(troubles, "; "));
}

}  // namespace tpctrack
