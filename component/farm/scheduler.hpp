// `tpctrack dispatch --direct`: a Schedule with its sockets. Events and results pass it by.
//
//   sources --events--> workers --results--> recorders
//       \__ reports, orders __/                 ^
//              scheduler ---- starts and ends --'
#pragma once

#include <string>
#include <vector>

#include "component/farm/dispatcher.hpp"

namespace tpctrack {

/// Returns once it has drained. Of `options` it takes the time-out, the events and the attempts.
void schedule(const ConfigSource& source, const DispatchOptions& options, const std::vector<std::string>& recorders);

}  // namespace tpctrack
