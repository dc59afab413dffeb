// The CPU back end, made to divide its work as a GPU does.
#pragma once

#include "tests/tracker/support.hpp"

namespace tpctrack::testing {

/// The whole event is one chunk, blocks have many threads, and items are taken in a scrambled order.
Output trackInDeviceShape(const SimulatedEvent& event, const Config& config);
/// Of a frame's first window.
Output trackInDeviceShape(const EventInput& frame, const Config& config);

}  // namespace tpctrack::testing
