// An event as web/event.js reads it.
#pragma once

#include <cstddef>
#include <limits>

#include "component/pages/frame_view.hpp"
#include "component/text/json.hpp"

namespace tpctrack {

/// Past about `maxBytes`, it holds only every n-th track, with its clusters, and every n-th of the other clusters.
/// Of a time frame it holds the part that is chosen. Throws std::invalid_argument if there is no such part.
Json eventJson(const StoredEvent& event, std::uint64_t run, const Detector& detector,
               std::size_t maxBytes = std::numeric_limits<std::size_t>::max(), const FrameChoice& choice = {});

}  // namespace tpctrack
