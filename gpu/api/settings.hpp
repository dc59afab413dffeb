// The tracker's cuts. config/tracking.toml holds their values, units and reasons.
#pragma once

namespace tpctrack {

struct Settings {
  int minTrackClusters;
};

}  // namespace tpctrack
