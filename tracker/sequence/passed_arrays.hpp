// The arrays that pass from one part of the sequence to the next.
#pragma once

#include "tracker/sequence/flow.hpp"
#include "tracker/stages/kernels.hpp"

namespace tpctrack::kernels {

/// Lists of hits: words of TrackEntry, and the hits that they name.
struct HitLists {
  Array<int> entries;
  Array<Hit> hits;
};

/// What the host brings, and what the event reports of itself.
struct Event {
  explicit Event(const Inputs& given) : inputs(given) {}

  Inputs inputs;
  Array<Geometry> geometry = inputs.geometry;
  Array<SliceChunk> chunk = inputs.chunk;
  Array<EventLayout> layout = inputs.constants.part(&EventConstants::layout);
  Array<TrackModel> followModel = inputs.constants.part(&EventConstants::followModel);
  Array<TrackModel> fitModel = inputs.constants.part(&EventConstants::fitModel);
  Array<TrackModel> refitModel = inputs.constants.part(&EventConstants::refitModel);
  Array<DriftWindow> window = layout.part(&EventLayout::window);
  Distortions distortions{inputs.constants.part(&EventConstants::distortionGrid), inputs.distortionPoints};
  Array<Settings::Collisions> peakCuts = inputs.constants.part(&EventConstants::peakCuts);
  List<Origin> earlierOrigins{inputs.earlierOrigins, inputs.constants.part(&EventConstants::earlierOrigins)};
  Array<Material> wall = inputs.constants.part(&EventConstants::wall);
  Array<Material> cylinders = inputs.constants.part(&EventConstants::cylinders);
  Array<Summary> summary = inputs.summary;
  Array<int> exceeded = summary.part(&Summary::exceeded);
  Array<int> failedFits = summary.part(&Summary::failedFits);

  /// One group of the settings, such as &Settings::follow.
  template <class Group>
  [[nodiscard]] Array<Group> cuts(Group Settings::*group) const {
    return inputs.constants.part(&EventConstants::settings).part(group);
  }
  [[nodiscard]] Array<LaneUse> laneUse(Stage stage) const {
    return summary.part(&Summary::laneUse, static_cast<int>(stage));
  }
  [[nodiscard]] Fitting fitting(const HitLists& lists, Array<TrackModel> model, Stage stage) const {
    return {lists.entries, lists.hits, geometry, layout, model, cuts(&Settings::fit), laneUse(stage)};
  }
};

/// A chunk's hits, in their grids.
struct ChunkHits {
  HitGrid grid;
  Array<Hit> hits;
  Array<StoredPackedHit> packed;
  Array<HitBid> bids;
};

/// The segments that a chunk has found so far. Each slice has its own part of `segments`.
struct ChunkSegments {
  Array<SliceCounts> counts;
  Array<SegmentData> segments;
  List<int> entries;
};

/// What the chunks leave.
struct Slices {
  Array<SliceGrid> grids;
  /// As slice/compact.hpp orders them.
  Array<Hit> hits;
  Array<HitSource> sources;
  Array<int> looseStart;
  /// In any order.
  List<SegmentData> segments;
  /// The segments' hits. The stubs' come to follow them.
  List<int> entries;
};

/// The event's segments in one list. Stubs come to follow its end, one for each of stubParents.
struct Segments {
  List<SegmentData> list;
  Array<TrackParameters> parameters;
  List<int> stubParents;
};

struct Tracks {
  List<TrackData> list;
  List<int> entries;
};

/// Both lie beside the tracks' entries.
struct Fits {
  /// The hits at their true positions.
  HitLists placed;
  Array<StoredGroupFit> groupFits;
};

/// The peaks at the beam line by z, and the points that they were found in.
struct BeamPeaks {
  List<Collision> list;
  List<BeamPoint> points;
  Array<int> trackOfPoint;
};

/// What a window of a time frame has found of time. A triggered event's arrays are empty.
struct Delays {
  Array<GivenDelay> ofSegment;
  List<Origin> origins;
  Array<int> collisionsBefore;
  /// Of each hit.
  Array<unsigned char> fates;
};

struct PublishedSegments {
  Array<Segment> records;
  Array<unsigned> clusterIds;
};

struct PublishedTracks {
  List<Track> records;
  /// Of each of Tracks::list.
  Array<int> rank;
  Array<unsigned> clusterIds;
  Array<unsigned char> clusterFlags;
  Array<Residual> residuals;
};

}  // namespace tpctrack::kernels
