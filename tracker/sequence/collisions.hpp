// The parts of the sequence that find collisions: after the fit in a triggered event, and before it in a time frame,
// where they give the tracks their times. sequence.hpp calls them, and says what a flow is.
#pragma once

#include "tracker/sequence/passed_arrays.hpp"

namespace tpctrack::kernels {

// The formatter would give each of a kernel's members a line.
// clang-format off

template <class Item>
List<Item> gatherSorted(auto& flow, Extent extent, const Sorted& by, Array<Item> items) {
  const List<Item> sorted{flow.allocate(extent), by.order.count};
  flow.each(GatherSorted<Item>{.order = by.order, .items = items, .sorted = sorted});
  return sorted;
}

/// Sorts the points by z, and fits the peaks of their density.
BeamPeaks findPeaks(auto& flow, const Event& event, List<BeamPoint> pointOfTrack) {
  const Array<Settings::Collisions> cuts = event.peakCuts;
  const Sorted byZ = flow.sort(&Capacity::tracks, OrderByBeamZ{.points = pointOfTrack, .window = event.window,
                                                               .cuts = cuts});
  const List<BeamPoint> points = gatherSorted(flow, &Capacity::tracks, byZ, pointOfTrack);
  const Array<float> density = flow.allocate(&Capacity::tracks);
  flow.eachCrew(MeasureDensity{.points = points, .cuts = cuts, .density = density});
  const Array<Collision> fitted = flow.allocate(&Capacity::tracks);
  const List<Key> keys{flow.allocate(&Capacity::tracks), points.count};
  flow.eachCrew(FitPeaks{.points = points, .density = density, .geometry = event.geometry, .cuts = cuts,
                         .fitted = fitted, .keys = keys});
  const Sorted peaks = flow.sort(&Capacity::tracks, ByGivenKeys{.keys = keys});
  return {.list = gatherSorted(flow, &Capacity::tracks, peaks, fitted), .points = points, .trackOfPoint = byZ.order};
}

/// In a triggered event. Also tells each track its collision.
Array<Collision> findCollisions(auto& flow, const Event& event, List<Track> tracks) {
  const List<BeamPoint> points{flow.allocate(&Capacity::tracks), tracks.count};
  flow.each(MakeBeamPoints{.tracks = tracks, .geometry = event.geometry, .model = event.fitModel, .points = points});
  const List<Collision> peaks = findPeaks(flow, event, points).list;
  const List<Collision> collisions{flow.allocate(&Capacity::tracks), event.summary.part(&Summary::collisions)};
  flow.each(PublishCollisions{.peaks = peaks, .collisions = collisions});
  flow.each(AssignCollisions{.tracks = tracks, .geometry = event.geometry, .cuts = event.cuts(&Settings::collisions),
                             .collisions = collisions});
  return collisions;
}

/// Takes what a window of a time frame leaves to the next out of its segments, and gives each hit's fate.
Array<unsigned char> siftHits(auto& flow, const Event& event, const Slices& slices, const Segments& segments,
                              Array<GivenDelay> delays) {
  const Array<unsigned char> fates = flow.allocate(&Capacity::hits);
  flow.eachLane(MarkLateHits{.hits = slices.hits, .layout = event.layout, .cuts = event.cuts(&Settings::frame),
                             .fates = fates});
  flow.each(SpendHits{.segments = segments.list, .stubCount = segments.stubParents.count, .entries = slices.entries,
                      .hits = slices.hits, .delays = delays, .window = event.window, .fates = fates});
  return fates;
}

/// From each track's point at the beam line and its bounds, to the origins by delay.
List<Origin> findOrigins(auto& flow, const Event& event, List<BeamPoint> points, Array<DelayBounds> bounds) {
  const Array<Settings::Frame> cuts = event.cuts(&Settings::frame);
  const BeamPeaks found = findPeaks(flow, event, points);
  const Peaks peaks{.list = found.list, .points = found.points, .trackOfPoint = found.trackOfPoint, .bounds = bounds,
                    .window = event.window, .peakCuts = event.peakCuts, .cuts = cuts};
  const Array<PeakDelay> peakDelays = flow.allocate(&Capacity::tracks);
  flow.each(WeighPeaks{.peaks = peaks, .delays = peakDelays});
  const Array<PeakPartner> partners = flow.allocate(&Capacity::tracks);
  flow.each(FindPartners{.peaks = peaks, .delays = peakDelays, .partners = partners});
  const Array<Origin> made = flow.allocate(&Capacity::origins);
  const auto withoutEchoes = [&](const Sorted& byDelay, Array<Origin> unsorted) {
    const List<Origin> sorted{flow.allocate(&Capacity::origins), byDelay.order.count};
    flow.each(DropEchoes{.order = byDelay.order, .made = unsorted, .cuts = cuts, .origins = sorted});
    return sorted;
  };
  const MakeOrigins making{.peaks = peaks, .delays = peakDelays, .partners = partners, .earlier = event.earlierOrigins,
                           .made = made};
  const List<Origin> rough = withoutEchoes(flow.sort(&Capacity::origins, making), made);

  List<Origin> origins = rough;
  for (int pass = 0; pass < kRefiningPasses; ++pass) {
    const List<Origin> refined{flow.allocate(&Capacity::origins), rough.count};
    flow.each(RefineOrigins{.origins = origins, .found = rough, .peaks = peaks, .refined = refined});
    origins = refined;
  }
  return withoutEchoes(flow.sort(&Capacity::origins, OrderOrigins{.origins = origins}), origins);
}

/// In a time frame: finds the collisions, and gives each track and segment its delay.
Delays findDelays(auto& flow, const Event& event, const Slices& slices, const Segments& segments,
                  const SegmentEnds& ends, Array<int> partner, const Tracks& tracks) {
  flow.stage(Stage::kTime);
  const Array<Settings::Frame> cuts = event.cuts(&Settings::frame);
  const List<DelayBounds> bounds{flow.allocate(&Capacity::tracks), tracks.list.count};
  flow.each(BoundDelays{.tracks = tracks.list, .ends = ends, .partner = partner, .cuts = cuts, .bounds = bounds});
  const List<BeamPoint> points{flow.allocate(&Capacity::tracks), tracks.list.count};
  flow.eachLane(PointToBeam{.bounds = bounds, .ends = ends, .cylinderMaterial = event.cylinders, .points = points});

  const List<Origin> origins = findOrigins(flow, event, points, bounds);
  const Array<int> collisionsBefore =
      flow.scan(&Capacity::origins, NumberCollisions{.origins = origins, .window = event.window});

  const Array<GivenDelay> delays = flow.allocate(&Capacity::segmentsAndStubs);
  flow.each(GuessDelays{.segments = segments.list, .stubCount = segments.stubParents.count, .window = event.window,
                        .delays = delays});
  flow.each(GiveDelays{.tracks = tracks.list, .bounds = bounds, .points = points, .origins = origins,
                       .collisionsBefore = collisionsBefore, .partner = partner, .window = event.window, .cuts = cuts,
                       .delays = delays});
  return {.ofSegment = delays, .origins = origins, .collisionsBefore = collisionsBefore,
          .fates = siftHits(flow, event, slices, segments, delays)};
}

/// In a time frame, whose collisions have been found before the fit.
Array<Collision> publishTimes(auto& flow, const Event& event, const Tracks& tracks, const Delays& delays,
                              const PublishedTracks& out) {
  flow.each(PublishTrackTimes{.tracks = tracks.list, .rankOfTrack = out.rank, .delays = delays.ofSegment,
                              .geometry = event.geometry, .window = event.window, .published = out.records});
  const Sorted byCollision = flow.sort(&Capacity::tracks, OrderByCollision{.tracks = out.records});
  const List<Collision> collisions{flow.allocate(&Capacity::tracks), event.summary.part(&Summary::collisions)};
  flow.each(PublishTimedCollisions{.origins = delays.origins, .collisionsBefore = delays.collisionsBefore,
                                   .order = byCollision.order, .keys = byCollision.keys, .tracks = out.records,
                                   .geometry = event.geometry, .window = event.window,
                                   .cuts = event.cuts(&Settings::collisions), .collisions = collisions});
  return collisions;
}

Array<CarriedCluster> listCarried(auto& flow, const Event& event, const Slices& slices, const Tracks& tracks,
                                  const Delays& delays, const PublishedTracks& out) {
  flow.stage(Stage::kTime);
  flow.each(MarkTakenHits{.tracks = tracks.list, .entries = tracks.entries, .rankOfTrack = out.rank,
                          .published = out.records, .clusterFlags = out.clusterFlags, .delays = delays.ofSegment,
                          .window = event.window, .fates = delays.fates});
  const CountCarried runs{.fates = delays.fates, .layout = event.layout};
  const Array<int> carriedBefore = flow.scan(&Capacity::sieves, runs);
  const List<CarriedCluster> carried{flow.allocate(&Capacity::hits), event.summary.part(&Summary::carried)};
  flow.each(ListCarried{.carriedBefore = carriedBefore, .runs = runs, .hits = slices.hits, .sources = slices.sources,
                        .carried = carried});
  return carried;
}

// clang-format on

}  // namespace tpctrack::kernels
