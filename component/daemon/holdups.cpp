#include "component/daemon/holdups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "component/text/log.hpp"

namespace tpctrack {
namespace {

const char* describeSender(std::optional<SenderState> state) {
  if (!state) return "which has yet to send";
  if (state == SenderState::kSilent) return "whose sender is silent";
  return state == SenderState::kPaused ? "whose daemon is paused" : "whose sender is behind";
}

bool isSameHolder(const v1::Holdup& a, const v1::Holdup& b) { return a.kind() == b.kind() && a.name() == b.name(); }

}  // namespace

v1::Holdup makeHoldup(const char* kind, const std::string& name, const std::string& text,
                      std::chrono::duration<double> waited) {
  v1::Holdup holdup;
  holdup.set_kind(kind);
  holdup.set_name(name);
  holdup.set_text(text);
  holdup.set_seconds(waited.count());
  return holdup;
}

v1::Holdup holdupOf(const AwaitedSource& source) {
  const std::string text =
      source.event ? fmt::format("run {} waits for {}, {}", source.run.run, source.name, describeSender(source.state))
                   : fmt::format("run {} waits for {} to end it", source.run.run, source.name);
  return makeHoldup("source", source.name, text, source.waited);
}

void Holdups::replace(std::vector<v1::Holdup> found) {
  std::vector<v1::Holdup> before = std::exchange(present_, {});
  for (v1::Holdup& holdup : found) {
    // A source may hold several runs up, and a metric has one value for a name.
    if (std::ranges::any_of(present_, [&](const v1::Holdup& other) { return isSameHolder(other, holdup); })) continue;
    if (std::ranges::count(before, holdup.text(), &v1::Holdup::text) == 0) warnings_.warn("held up: " + holdup.text());
    std::erase_if(before, [&](const v1::Holdup& old) { return isSameHolder(old, holdup); });
    present_.push_back(std::move(holdup));
  }
  for (const v1::Holdup& old : before) {
    logInfo(fmt::format("no longer held up, after {:.0f} s: {}", old.seconds(), old.text()));
  }
}

}  // namespace tpctrack
