// A launch starts by clearing each event's counters. It ends by bringing all outputs together, so that one copy fetches
// them however many events it has.
#pragma once

#include "gpu/device/arena.hpp"
#include "tracker/stages/published.hpp"

namespace tpctrack::kernels {

struct ClearCounters {
  Out<Unit> area;
  In<AreaSize> size;
  Out<Summary> summary;

  [[nodiscard]] TPC_DEVICE int count() const { return size->zeroed; }

  TPC_DEVICE void run(int unit) const {
    area[unit] = {};
    if (unit == 0) *summary = {};
  }
};

/// Where an event's lists lie in its part of the packed outputs, in units. The segments come first.
struct PackedOffsets {
  int segmentIds;
  int tracks;
  int trackIds;
  int trackFlags;
  int residuals;
  int collisions;
  int carried;
  int end;

  TPC_INLINE explicit PackedOffsets(const Summary& summary)
      : segmentIds(unitsOf(sizeof(Segment) * summary.segments.records)),
        tracks(segmentIds + unitsOf(sizeof(unsigned) * summary.segments.clusters)),
        trackIds(tracks + unitsOf(sizeof(Track) * summary.tracks.records)),
        trackFlags(trackIds + unitsOf(sizeof(unsigned) * summary.tracks.clusters)),
        residuals(trackFlags + unitsOf(summary.tracks.clusters)),
        collisions(residuals + unitsOf(sizeof(Residual) * summary.residuals)),
        carried(collisions + unitsOf(sizeof(Collision) * summary.collisions)),
        end(carried + unitsOf(sizeof(CarriedCluster) * summary.carried)) {}
};

/// The order in which events take their parts shows in no result.
struct ReserveOutputs {
  In<Summary> summary;
  InOut<PackedSize> packedSize;
  Out<int> firstUnit;

  [[nodiscard]] TPC_DEVICE int count() const { return 1; }
  TPC_DEVICE void run(int /*item*/) const { *firstUnit = eventAdd(packedSize->used, PackedOffsets(*summary).end); }
};

struct PackOutputs {
  Published outputs;
  In<PackedSize> packedSize;
  In<int> firstUnit;
  Out<Unit> packed;

  [[nodiscard]] TPC_DEVICE int count() const {
    return packedSize->used <= packedSize->capacity ? PackedOffsets(*outputs.summary).end : 0;
  }

  TPC_DEVICE void run(int unit) const {
    const PackedOffsets at(*outputs.summary);
    const auto from = [unit](const void* list, int start) { return static_cast<const Unit*>(list) + (unit - start); };
    packed[*firstUnit + unit] = *(unit < at.segmentIds   ? from(outputs.segments.data(), 0)
                                  : unit < at.tracks     ? from(outputs.segmentClusterIds.data(), at.segmentIds)
                                  : unit < at.trackIds   ? from(outputs.tracks.data(), at.tracks)
                                  : unit < at.trackFlags ? from(outputs.trackClusterIds.data(), at.trackIds)
                                  : unit < at.residuals  ? from(outputs.trackClusterFlags.data(), at.trackFlags)
                                  : unit < at.collisions ? from(outputs.residuals.data(), at.residuals)
                                  : unit < at.carried    ? from(outputs.collisions.data(), at.collisions)
                                                         : from(outputs.carried.data(), at.carried));
  }
};

}  // namespace tpctrack::kernels
