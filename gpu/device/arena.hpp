// A launch's memory on the device. Its events share nothing but the geometry and any distortion map, and each has a row
// of the grid.
//
//   geometry | head, offsets | map | each event's inputs | reports | each event's arrays | packed outputs
//            '---- sent -----'     '-------- sent -------' fetched                         fetched where filled
//
// The geometry and the map are sent only when the device does not have them.
#pragma once

#include "tracker/records/constants.hpp"
#include "tracker/records/summary.hpp"

namespace tpctrack::kernels {

/// What a thread copies at once.
struct alignas(16) Unit {
  unsigned word[4];
};

TPC_INLINE int unitsOf(unsigned long bytes) { return static_cast<int>((bytes + sizeof(Unit) - 1) / sizeof(Unit)); }

struct Report {
  Summary summary;
  /// Where the event's part of the packed outputs starts.
  int firstUnit;
};

/// In units.
struct PackedSize {
  int used;
  int capacity;
};

struct LaunchHead {
  int events;
  /// Of each event.
  int arrays;
  PackedSize packed;
};

/// An event's area of the arena, in units.
struct AreaSize {
  int zeroed;
  int all;
};

/// The start of an event's inputs. Its clusters and any given segments follow.
struct EventHead {
  EventConstants constants;
  /// All its slices.
  SliceChunk chunk;
  AreaSize area;
};

struct ArenaStart {
  Geometry geometry;
  LaunchHead head;
  /// The first of Addresses::offsetOfArray for every array and event.
  long firstOffset;
};

}  // namespace tpctrack::kernels
