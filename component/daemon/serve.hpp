// `tpctrack serve`: a relay whose engine is the tracking pipeline.
#pragma once

#include <memory>

#include "component/config/config.hpp"

namespace tpctrack {

class Engine;
class Loop;

std::unique_ptr<Engine> makeTrackingEngine(const Config& config, Loop& loop);

/// Returns once it has drained. Throws if it cannot start, if the back end fails, or if stopping lost events.
void serve(const ConfigSource& source);

}  // namespace tpctrack
