#include "component/network/supervisor.hpp"

#include <cstdint>

// As in <systemd/sd-daemon.h>, which conda-forge's libsystemd0 comes without.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int sd_notify(int unsetEnvironment, const char* state);
[[gnu::format(printf, 2, 3)]] int sd_notifyf(int unsetEnvironment, const char* format, ...);
int sd_watchdog_enabled(int unsetEnvironment, std::uint64_t* microseconds);
}
// NOLINTEND(readability-identifier-naming)

namespace tpctrack {

Supervisor::Supervisor() {
  // A quarter of the time-out leaves the rest for one slow turn.
  if (std::uint64_t timeout = 0; sd_watchdog_enabled(0, &timeout) > 0)
    interval_ = std::chrono::microseconds(timeout / 4);
}

void Supervisor::ready(const std::string& status) { sd_notifyf(0, "READY=1\nSTATUS=%s", status.c_str()); }
void Supervisor::status(const std::string& status) { sd_notifyf(0, "STATUS=%s", status.c_str()); }
void Supervisor::stopping(const std::string& status) { sd_notifyf(0, "STOPPING=1\nSTATUS=%s", status.c_str()); }

void Supervisor::alive(std::chrono::steady_clock::time_point now) {
  if (interval_ == interval_.zero() || now < next_) return;
  next_ = now + interval_;
  sd_notify(0, "WATCHDOG=1");
}

}  // namespace tpctrack
