// `tpctrack serve`: a relay whose engine is the tracking pipeline.
#pragma once

#include "component/config/config.hpp"

namespace tpctrack {

/// Returns once it has drained. Throws if it cannot start, if the back end fails, or if stopping lost events.
void serve(const ConfigSource& source);

}  // namespace tpctrack
