// What the last kernels leave for a back end to hand out.
#pragma once

#include "tracker/records/output.hpp"
#include "tracker/records/summary.hpp"
#include "tracker/records/track_delay.hpp"
#include "tracker/stages/views.hpp"

namespace tpctrack::kernels {

struct Published {
  In<Segment> segments;
  In<unsigned> segmentClusterIds;
  In<Track> tracks;
  In<unsigned> trackClusterIds;
  In<unsigned char> trackClusterFlags;
  In<Residual> residuals;
  In<Collision> collisions;
  In<CarriedCluster> carried;
  /// It has their lengths.
  In<Summary> summary;
};

}  // namespace tpctrack::kernels
