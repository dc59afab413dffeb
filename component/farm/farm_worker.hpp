// `tpctrack serve --join`: a daemon that takes events from a scheduler's sources, and gives results to its recorders.
//
// A lease leaves a worker only when the worker's tenure ends. The worker then drops all that it holds and forgets what
// it has seen, and passes over whatever is still sent under that tenure. Until it hears of the end it may go on to
// deliver, but only whole events, since open ones time out only on fresh orders. Every copy of a result goes to the
// same recorder, which writes the first.
#pragma once

#include <string>

#include "component/config/config.hpp"

namespace tpctrack {

struct JoinOptions {
  std::string scheduler;
  /// The tenure is added to its name, since workers may share a folder.
  std::string setAside = "set-aside.tpc";
};

/// As serve().
void serveFarm(const ConfigSource& source, const JoinOptions& options);

}  // namespace tpctrack
