#include "component/text/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "component/text/log.hpp"

namespace tpctrack {
namespace {

constexpr std::chrono::milliseconds kInterval(200);

/// The cursor stays at the start of the line, so that a log line takes its place.
void draw(const std::string& line) { writeToStandardError(line + "\x1b[K\r"); }

}  // namespace

Progress::Progress(std::string verb) : verb_(std::move(verb)), terminal_(isatty(STDERR_FILENO) == 1) {}

void Progress::show(std::uint64_t events, std::optional<double> share) {
  if (!terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + kInterval;
  const double seconds = std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("{} {} events in {:.0f} s", verb_, events, seconds);
  if (share && *share > 0) {
    const double done = std::min(*share, 1.0);
    line += fmt::format(", {:.0f}%, about {:.0f} s to go", 100 * done, seconds * (1 - done) / done);
  }
  draw(line);
  shown_ = true;
}

void Progress::clear() {
  if (std::exchange(shown_, false)) draw("");
}

}  // namespace tpctrack
