// Where an event goes that no worker survives.
#pragma once

#include <string>

#include "component/daemon/event_tracker.hpp"
#include "component/farm/job.hpp"

namespace tpctrack {

/// Throws if setAside() could not add to `path`. The file is not made until it is needed.
void checkSetAsideFile(const std::string& path);

/// Adds the event and the start of its run to the recording, unless they are in it, and waits for the disk. Gives the
/// result that says so.
Result setAside(const Job& job, const std::string& path, std::uint64_t settingsHash);
/// The same, where the job does not name its lost workers.
Result setAside(const Job& job, const std::string& path, std::uint64_t settingsHash, const std::string& cause);

}  // namespace tpctrack
