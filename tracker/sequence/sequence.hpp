// The whole algorithm: its kernels in order, and the arrays that flow between them. trackEvent, at the end, is the top.
// collisions.hpp holds the parts that find collisions and times.
//
// This runs once, on the host, for a back end to write down; each event then runs what was written down. So it may
// branch on settings, but on nothing that an event holds. The back end's `flow` has
//
//   allocate(extent)       a new Array or List, whose length capacity.hpp gives
//   scratch(extent)        the same, as the Out of a kernel that alone uses it
//   zeros(length)          a new short Array that starts at 0
//   stage(Stage)           starts a stage's clock
//   each(kernel)           kernel.run(item) for every item below kernel.count(), in any order
//   eachCrew(kernel)       kernel.run<Real>(item) for every item, whose hits a crew of threads and their lanes share;
//                          a CPU takes ranges instead, as in eachRange, if the kernel can
//   eachLane(kernel)       kernel.run<Real>(first) for every vector of items
//   eachRange(kernel)      kernel.run<Real>(first, end) for ranges of items, from which lanes refill themselves; a
//                          kernel that has runBatch instead can take its items from several small events
//   eachBlock(kernel)      kernel.phase(...) for every slice and thread, with a barrier after each phase; if it is a
//                          template, a CPU gives each thread a vector of Real
//   sort(extent, kernel)   gives the items Sorted by kernel.key(item)
//   scan(extent, kernel)   gives for each item, and for one more, the sum of kernel.amount() over those before it
//   trace(trace)           shows a stage's output to an observer, if there is one
//   eachChunk(work)        calls work(flow of a chunk), which has load() and eachBlock, but no sort or scan
//   publish(Published)     ends the event
#pragma once

#include "tracker/sequence/collisions.hpp"
#include "tracker/sequence/trace.hpp"

namespace tpctrack::kernels {

// The formatter would give each of a kernel's members a line.
// clang-format off

/// For a kernel that places the hits of `lists`, which then names the copies.
HitPlacing placeAnew(auto& flow, const Event& event, HitLists& lists) {
  const HitLists measured = lists;
  lists = {.entries = flow.allocate(&Capacity::entries), .hits = flow.allocate(&Capacity::entries)};
  return {.entries = measured.entries, .hits = measured.hits, .geometry = event.geometry,
          .distortions = event.distortions, .placedEntries = lists.entries, .placedHits = lists.hits};
}

/// Seeds from the hits that are still free, follows the seeds, and keeps the best as segments.
void runSeedingRound(auto& flow, const Event& event, const ChunkHits& hits, const ChunkSegments& found, List<int> holes,
                     int round) {
  const Array<SeedingRound> roundCuts = event.cuts(&Settings::seeding).part(&Settings::Seeding::round, round);

  flow.stage(Stage::kNeighbours);
  const List<int> nodes = flow.allocate(&Capacity::chunkHits);
  flow.eachBlock(ListNodes{.grid = hits.grid, .round = roundCuts, .sliceCounts = found.counts, .nodes = nodes});
  const Array<int> nodeOfHit = flow.allocate(&Capacity::chunkHits);
  const Array<int> hitBelow = flow.allocate(&Capacity::chunkHits);
  const Array<int> hitAbove = flow.allocate(&Capacity::chunkHits);
  const Array<int> isFollower = flow.allocate(&Capacity::chunkHits);
  flow.eachLane(FindNeighbours{.nodes = nodes, .grid = hits.grid, .cuts = event.cuts(&Settings::seeding),
                               .round = roundCuts, .frameCuts = event.cuts(&Settings::frame), .nodeOfHit = nodeOfHit,
                               .hitBelow = hitBelow, .hitAbove = hitAbove, .isFollower = isFollower});

  flow.stage(Stage::kSeeds);
  const Array<int> nextNode = flow.allocate(&Capacity::chunkHits);
  flow.eachLane(CleanLinks{.nodes = nodes, .nodeOfHit = nodeOfHit, .hitBelow = hitBelow, .hitAbove = hitAbove,
                           .nextNode = nextNode, .isFollower = isFollower});
  flow.trace(TraceNodes{.nodes = nodes, .hitBelow = hitBelow, .hitAbove = hitAbove, .nextNode = nextNode});
  const List<Seed> seeds = flow.allocate(&Capacity::seeds);
  const Array<int> seedsOfSlice = flow.zeros(kSliceCapacity);
  flow.eachLane(FindStartHits{.nodes = nodes, .hitBelow = hitBelow, .hitAbove = hitAbove, .nextNode = nextNode,
                              .isFollower = isFollower, .hits = hits.hits, .chunk = event.chunk, .round = roundCuts,
                              .seeds = seeds, .seedsOfSlice = seedsOfSlice, .exceeded = event.exceeded});
  flow.trace(TraceSeeds{.seeds = seeds, .seedsOfSlice = seedsOfSlice, .chunk = event.chunk});

  flow.stage(Stage::kFollow);
  const List<Tracklet> tracklets{flow.allocate(&Capacity::seeds), seeds.count};
  flow.eachLane(FitSeeds{.seeds = seeds, .hits = hits.hits, .geometry = event.geometry, .model = event.followModel,
                         .distortions = event.distortions, .round = roundCuts, .tracklets = tracklets});
  const Following following{.tracklets = tracklets, .seedsOfSlice = seedsOfSlice, .grid = hits.grid,
                            .model = event.followModel, .distortions = event.distortions,
                            .cuts = event.cuts(&Settings::follow), .laneUse = event.laneUse(Stage::kFollow)};
  flow.eachRange(FollowOutward{.following = following});
  flow.each(BidForWayBack{.tracklets = tracklets, .round = round, .bids = hits.bids});
  const Array<TrackletEntry> entries = flow.allocate(&Capacity::trackletEntries);
  flow.eachRange(FollowBack{.following = following, .bids = hits.bids, .entries = entries});
  flow.trace(TraceTracklets{.tracklets = tracklets, .entries = entries, .chunk = event.chunk});

  flow.stage(Stage::kSelect);
  flow.eachCrew(BidForHits{.tracklets = tracklets, .trackletEntries = entries, .chunk = event.chunk,
                           .cuts = event.cuts(&Settings::select), .round = round, .bids = hits.bids});
  flow.eachCrew(SelectTracklets{.tracklets = tracklets, .trackletEntries = entries, .bids = hits.bids,
                                .hits = hits.hits, .chunk = event.chunk, .cuts = event.cuts(&Settings::select),
                                .followCuts = event.cuts(&Settings::follow), .round = round,
                                .segments = found.segments, .segmentEntries = found.entries,
                                .sliceCounts = found.counts, .holes = holes, .packedHits = hits.packed});
}

void findSegments(auto& flow, const Settings& settings, const Event& event, const ChunkHits& hits,
                  const ChunkSegments& found) {
  const List<int> holes = flow.allocate(&Capacity::chunkHits);
  for (int round = 0; round < kSeedingRounds; ++round) {
    // The first runs even if it has no band, so that something has written what the later kernels read.
    if (round == 0 || settings.seeding.round[round].bands > 0) runSeedingRound(flow, event, hits, found, holes, round);
  }
  flow.stage(Stage::kSelect);
  flow.eachLane(FillHoles{.holes = holes, .grid = hits.grid, .model = event.followModel,
                          .cuts = event.cuts(&Settings::select), .segmentEntries = found.entries});
  flow.each(HoldPickedUp{.holes = holes, .segmentEntries = found.entries, .packedHits = hits.packed});
}

/// From a chunk's clusters to its slices' segments. Chunks need nothing of each other.
void trackChunk(auto& flow, const Settings& settings, Task task, const Event& event, const Slices& slices) {
  const Clusters<Array> clusters = flow.load();

  flow.stage(Stage::kIndex);
  const Array<int> cellOfCluster = flow.allocate(&Capacity::chunkHits);
  flow.eachBlock(LocateClusters{.chunk = event.chunk, .geometry = event.geometry, .clusters = clusters,
                                .grids = slices.grids, .cellOfCluster = cellOfCluster, .exceeded = event.exceeded});
  const Array<int> cellStart = flow.allocate(&Capacity::chunkCells);
  const Array<Hit> hits = flow.allocate(&Capacity::chunkHits);
  const Array<HitSource> sources = flow.allocate(&Capacity::chunkHits);
  const Array<StoredPackedHit> packed = flow.allocate(&Capacity::chunkHits);
  const Array<HitBid> bids = flow.allocate(&Capacity::chunkHits);
  flow.eachBlock(FillGrids{.chunk = event.chunk, .geometry = event.geometry, .grids = slices.grids,
                           .clusters = clusters, .cellOfCluster = cellOfCluster, .cellStart = cellStart, .hits = hits,
                           .sources = sources, .packedHits = packed, .bids = bids,
                           .rankInCell = flow.scratch(&Capacity::chunkHits), .exceeded = event.exceeded});
  flow.trace(TraceHits{.hits = hits, .chunk = event.chunk});
  const HitGrid grid{.chunk = event.chunk, .geometry = event.geometry, .grids = slices.grids, .cellStart = cellStart,
                     .hits = hits, .packedHits = packed, .exceeded = event.exceeded};

  const ChunkSegments found{.counts = flow.zeros(kSliceCapacity), .segments = flow.allocate(&Capacity::chunkSegments),
                            .entries = flow.allocate(&Capacity::chunkEntries)};
  if (task.findsSegments) {
    findSegments(flow, settings, event, {.grid = grid, .hits = hits, .packed = packed, .bids = bids}, found);
  } else {
    flow.stage(Stage::kSelect);
    flow.eachBlock(AdoptSegments{.chunk = event.chunk,
                                 .givenCount = event.inputs.constants.part(&EventConstants::givenSegments),
                                 .givenSegments = event.inputs.givenSegments, .givenEntries = event.inputs.givenEntries,
                                 .idOfCluster = clusters.id, .cellOfCluster = cellOfCluster, .cellStart = cellStart,
                                 .sources = sources, .segments = found.segments, .segmentEntries = found.entries,
                                 .sliceCounts = found.counts, .packedHits = packed, .exceeded = event.exceeded});
  }

  flow.stage(Stage::kSegments);
  flow.eachBlock(CompactHits{.grid = grid, .gridSources = sources, .sliceCounts = found.counts,
                             .chunkSegments = found.segments, .chunkEntries = found.entries,
                             .segments = slices.segments, .segmentEntries = slices.entries, .hits = slices.hits,
                             .sources = slices.sources, .looseStart = slices.looseStart,
                             .order = flow.scratch(&Capacity::chunkHits),
                             .nextLoose = flow.scratch(&Capacity::chunkHits)});
}

Slices trackSlices(auto& flow, const Settings& settings, Task task, const Event& event) {
  const Slices slices{.grids = flow.allocate(&Capacity::slices), .hits = flow.allocate(&Capacity::hits),
                      .sources = flow.allocate(&Capacity::hits), .looseStart = flow.allocate(&Capacity::looseCells),
                      .segments = flow.allocate(&Capacity::segments), .entries = flow.allocate(&Capacity::entries)};
  flow.eachChunk([&](auto& chunkFlow) { trackChunk(chunkFlow, settings, task, event, slices); });
  return slices;
}

Segments gatherSegments(auto& flow, Task task, const Event& event, const Slices& slices) {
  flow.stage(Stage::kSegments);
  const Sorted byId = flow.sort(&Capacity::segments, OrderSegments{.found = slices.segments});
  const List<SegmentData> segments = flow.allocate(&Capacity::segmentsAndStubs);
  flow.each(GatherSegments{.order = byId.order, .found = slices.segments, .segments = segments});

  const Sorted refits = flow.sort(&Capacity::segments, OrderRefits{.segments = segments, .entries = slices.entries});
  HitLists placed{slices.entries, slices.hits};
  if (task.isDistorted) {
    const HitPlacing placing = placeAnew(flow, event, placed);
    flow.eachRange(PlaceSegmentHits{.order = refits.order, .segments = segments, .placing = placing,
                                    .model = event.refitModel});
  }
  flow.eachRange(RefitSegments{.order = refits.order,
                               .fitting = event.fitting(placed, event.refitModel, Stage::kSegments),
                               .entries = slices.entries, .hits = slices.hits, .pieces = segments,
                               .groupFits = flow.scratch(&Capacity::entries)});
  const Array<TrackParameters> parameters = flow.allocate(&Capacity::segmentsAndStubs);
  flow.eachLane(DescribeSegments{.segments = segments, .geometry = event.geometry, .layout = event.layout,
                                 .model = event.followModel, .parameters = parameters});
  flow.trace(TraceSegments{.segments = segments, .entries = slices.entries, .sources = slices.sources});
  return {.list = segments, .parameters = parameters, .stubParents = flow.allocate(&Capacity::stubs)};
}

/// Links the ends that are still free, and that find each other by one kind of search.
template <class Search>
void linkEnds(auto& flow, const Event& event, const SegmentEnds& ends, Array<int> segmentCount, Array<int> partner) {
  flow.stage(Stage::kLink);
  const Array<EndListing<Search>> listings = flow.allocate(&Capacity::endListings);
  const Sorted listed =
      flow.sort(&Capacity::endListings, OrderEnds<Search>{.ends = ends, .partner = partner, .listings = listings});
  const NewArray column = flow.allocate(&Capacity::endListings);
  const EndColumns<Array> columns{column, column, column, column, column, column, column};
  flow.each(FillEndColumns<Search>{.order = listed.order, .keys = listed.keys, .listings = listings,
                                   .columns = columns});
  const List<Offers> offers{flow.allocate(&Capacity::endListings), listed.order.count};
  flow.eachCrew(MakeOffers<Search>{.order = listed.order, .listings = listings, .columns = columns, .ends = ends,
                                   .wall = event.wall, .offers = offers, .exceeded = event.exceeded});
  // An end that loses its first choice gets its next in the following pass.
  for (int pass = 0; pass < kOffersPerEnd; ++pass) {
    const Array<Offer> bestOffer = flow.allocate(&Capacity::ends);
    flow.each(ClearBestOffers{.bestOffer = bestOffer, .segmentCount = segmentCount});
    flow.each(FindBestOffers{.offers = offers, .partner = partner, .bestOffer = bestOffer});
    flow.each(AcceptOffers{.bestOffer = bestOffer, .segmentCount = segmentCount, .partner = partner});
  }
}

/// Gives each end's partner, or kNone.
Array<int> linkSegments(auto& flow, const Event& event, const SegmentEnds& ends, const Segments& segments) {
  flow.stage(Stage::kLink);
  const Array<int> partner = flow.allocate(&Capacity::ends);
  flow.each(ClearPartners{.partner = partner, .segmentCount = segments.list.count});
  linkEnds<NearSearch>(flow, event, ends, segments.list.count, partner);
  flow.each(BorrowFromNeighbours{.partner = partner, .ends = ends, .segments = segments.list});
  linkEnds<LooperSearch>(flow, event, ends, segments.list.count, partner);
  flow.trace(TraceLinks{.partner = partner, .segmentCount = segments.list.count});
  return partner;
}

void addStubs(auto& flow, const Event& event, const Slices& slices, const SegmentEnds& ends, const Segments& segments,
              Array<int> partner) {
  flow.stage(Stage::kStubs);
  const Array<Settings::Stub> cuts = event.cuts(&Settings::stub);
  const List<int> parents = segments.stubParents;
  const Array<float> paths = flow.allocate(&Capacity::ends);
  const Array<int> parentsBefore =
      flow.scan(&Capacity::ends, MeasureStubPaths{.partner = partner, .ends = ends, .cuts = cuts, .paths = paths});
  flow.each(ListStubParents{.parentsBefore = parentsBefore, .segmentCount = segments.list.count, .layout = event.layout,
                            .parents = parents, .exceeded = event.exceeded});
  const LooseHits loose{.grids = slices.grids, .looseStart = slices.looseStart, .hits = slices.hits,
                        .exceeded = event.exceeded};
  flow.eachRange(FollowStubs{.parents = parents, .paths = paths, .loose = loose, .geometry = event.geometry,
                             .layout = event.layout, .model = event.followModel, .distortions = event.distortions,
                             .followCuts = event.cuts(&Settings::follow), .cuts = cuts, .segments = segments.list,
                             .segmentEntries = slices.entries, .laneUse = event.laneUse(Stage::kStubs)});
  flow.each(LinkStubs{.parents = parents, .hits = slices.hits, .geometry = event.geometry, .model = event.followModel,
                      .cuts = cuts, .segments = segments.list, .segmentEntries = slices.entries,
                      .parameters = segments.parameters, .partner = partner});
  flow.each(HoldStubHits{.parents = parents, .segments = segments.list, .segmentEntries = slices.entries,
                         .hits = slices.hits});
  flow.trace(TraceStubs{.parents = {.segments = segments.list, .entries = slices.entries, .sources = slices.sources},
                        .stubCount = parents.count});
}

Tracks collectTracks(auto& flow, const Event& event, const Slices& slices, const SegmentEnds& ends,
                     Array<int> partner) {
  flow.stage(Stage::kCollect);
  const Tracks tracks{.list = flow.allocate(&Capacity::tracks), .entries = flow.allocate(&Capacity::entries)};
  flow.eachCrew(CollectTracks{.ends = ends, .partner = partner, .segmentEntries = slices.entries, .hits = slices.hits,
                              .cuts = event.cuts(&Settings::collect), .fitCuts = event.cuts(&Settings::fit),
                              .tracks = tracks.list, .trackEntries = tracks.entries});
  flow.trace(TraceTracks{.tracks = tracks.list, .entries = tracks.entries, .sources = slices.sources, .areFitted = 0});
  return tracks;
}

PublishedSegments publishSegments(auto& flow, Task task, const Event& event, const Slices& slices,
                                  const Segments& segments, const Delays& delays) {
  flow.stage(Stage::kSliceOutput);
  const Sorted sorted = flow.sort(&Capacity::segmentsAndStubs,
                                  OrderSliceOutput{.segments = segments.list, .stubCount = segments.stubParents.count,
                                                   .failedFits = event.failedFits});
  const Array<int> firstCluster =
      flow.scan(&Capacity::segmentsAndStubs, HitsByRank<SegmentData>{.order = sorted.order, .pieces = segments.list});
  const Array<int> rank = flow.allocate(&Capacity::segmentsAndStubs);
  flow.each(RankOutput{.order = sorted.order, .itemCount = sorted.itemCount, .firstCluster = firstCluster,
                       .rankOfItem = rank, .published = event.summary.part(&Summary::segments)});
  const PublishedSegments out{.records = flow.allocate(&Capacity::segmentsAndStubs),
                              .clusterIds = flow.allocate(&Capacity::entries)};
  flow.eachCrew(PublishSegments{.order = sorted.order, .rankOfSegment = rank, .firstCluster = firstCluster,
                                .segments = segments.list, .parameters = segments.parameters, .entries = slices.entries,
                                .sources = slices.sources, .layout = event.layout, .published = out.records,
                                .clusterIds = out.clusterIds});
  if (task.findsTimes) {
    flow.each(PublishSegmentTimes{.order = sorted.order, .delays = delays.ofSegment, .window = event.window,
                                  .published = out.records});
  }
  return out;
}

Fits fitTracks(auto& flow, Task task, const Event& event, const Slices& slices, const Tracks& collected,
               const Delays& delays) {
  flow.stage(Stage::kFit);
  const auto [tracks, entries] = collected;
  HitLists placed{entries, slices.hits};
  if (task.findsTimes || task.isDistorted) {
    const HitPlacing placing = placeAnew(flow, event, placed);
    flow.eachRange(PlaceTrackHits{.tracks = tracks, .placing = placing, .delays = delays.ofSegment,
                                  .window = event.window});
  }
  const Fitting fitting = event.fitting(placed, event.fitModel, Stage::kFit);
  const Array<StoredGroupFit> groupFits = flow.allocate(&Capacity::entries);
  for (int splits = 0;; ++splits) {
    flow.each(IdentifyParticles{.tracks = tracks, .fitEntries = placed.entries, .hits = placed.hits, .entries = entries,
                                .sources = slices.sources, .geometry = event.geometry, .model = event.fitModel,
                                .cuts = event.cuts(&Settings::identify)});
    const List<Section> sections = flow.allocate(&Capacity::sections);
    flow.eachCrew(CutSections{.tracks = tracks, .fitting = fitting, .sections = sections});
    const Sorted unfitted = flow.sort(&Capacity::sections, OrderSections{.sections = sections, .entries = entries});
    flow.eachRange(FitSections{.order = unfitted.order, .fitting = fitting, .pieces = sections, .tracks = tracks,
                               .groupFits = groupFits});
    const List<int> kinked = flow.allocate(&Capacity::tracks);
    flow.each(JoinSections{.tracks = tracks, .sections = sections, .model = event.fitModel,
                           .cuts = event.cuts(&Settings::kink), .kinked = kinked});
    if (splits == kMaxSplits) break;
    flow.eachRange(ConfirmKinks{.kinked = kinked, .fitting = fitting, .cuts = event.cuts(&Settings::kink),
                                .tracks = tracks, .beforeKink = flow.scratch(&Capacity::tracks)});
    flow.each(SplitAtKinks{.kinked = kinked, .entries = entries, .fitCuts = event.cuts(&Settings::fit),
                           .tracks = tracks});
  }
  flow.trace(TraceTracks{.tracks = tracks, .entries = entries, .sources = slices.sources, .areFitted = 1});
  return {.placed = placed, .groupFits = groupFits};
}

PublishedTracks publishTracks(auto& flow, const Settings& settings, Task task, const Event& event, const Slices& slices,
                              const Tracks& tracks, const Fits& fits) {
  flow.stage(Stage::kFinalise);
  const TrackEnds ends{.tracks = tracks.list, .geometry = event.geometry, .layout = event.layout,
                       .model = event.fitModel};
  const Array<int> isSound = flow.allocate(&Capacity::tracks);
  flow.eachLane(CheckEnds{.ends = ends, .isTrackSound = isSound});
  const Sorted sorted = flow.sort(&Capacity::tracks,
                                  OrderTracks{.tracks = tracks.list, .isTrackSound = isSound, .model = event.fitModel,
                                              .cuts = event.cuts(&Settings::fit), .failedFits = event.failedFits});
  const Array<int> firstCluster =
      flow.scan(&Capacity::tracks, HitsByRank<TrackData>{.order = sorted.order, .pieces = tracks.list});
  const Array<int> rank = flow.allocate(&Capacity::tracks);
  flow.each(RankOutput{.order = sorted.order, .itemCount = sorted.itemCount, .firstCluster = firstCluster,
                       .rankOfItem = rank, .published = event.summary.part(&Summary::tracks)});

  const bool wantsResiduals = settings.output.residuals != 0;
  const PublishedTracks out{.records = {flow.allocate(&Capacity::tracks), sorted.order.count}, .rank = rank,
                            .clusterIds = flow.allocate(&Capacity::entries),
                            .clusterFlags = flow.allocate(&Capacity::entries),
                            .residuals = wantsResiduals ? flow.allocate(&Capacity::entries) : flow.zeros(0)};
  flow.eachLane(PublishEnds{.ends = ends, .rankOfTrack = rank, .published = out.records});
  const Array<OwnerBid> bids = flow.allocate(&Capacity::hits);
  flow.eachCrew(ClearOwnerBids{.bids = bids, .layout = event.layout, .geometry = event.geometry, .grids = slices.grids,
                               .looseStart = slices.looseStart});
  const RankedTracks ranked{.tracks = tracks.list, .entries = tracks.entries, .rank = rank,
                            .firstCluster = firstCluster, .layout = event.layout};
  flow.eachCrew(DescribeTracks{.ranked = ranked, .groupFits = fits.groupFits, .sources = slices.sources,
                               .geometry = event.geometry, .model = event.fitModel, .cuts = event.cuts(&Settings::fit),
                               .published = out.records, .clusterIds = out.clusterIds, .clusterFlags = out.clusterFlags,
                               .bids = bids});
  // A triggered event has no more need of its hits, whose memory the output then takes.
  const Array<Hit> hits = task.findsTimes ? slices.hits : flow.zeros(0);
  flow.eachCrew(FlagOwners{.ranked = ranked, .hits = hits, .window = event.window, .bids = bids,
                           .clusterFlags = out.clusterFlags});
  if (wantsResiduals) {
    flow.eachRange(MeasureResiduals{.ranked = ranked,
                                    .fitting = event.fitting(fits.placed, event.fitModel, Stage::kFinalise),
                                    .clusterFlags = out.clusterFlags, .published = event.summary.part(&Summary::tracks),
                                    .residuals = out.residuals,
                                    .residualCount = event.summary.part(&Summary::residuals)});
  }

  flow.stage(Stage::kBeam);
  flow.eachLane(PropagateToBeam{.ends = ends, .rankOfTrack = rank, .cylinderMaterial = event.cylinders,
                                .published = out.records});
  return out;
}

/// A triggered event, or one window of a time frame.
void trackEvent(auto& flow, const Settings& settings, Task task) {
  const Event event(flow.inputs());
  const Slices slices = trackSlices(flow, settings, task, event);
  const Segments segments = gatherSegments(flow, task, event, slices);
  const NewArray none = flow.zeros(0);
  Delays delays{none, none, none, none};
  const auto publish = [&](const PublishedSegments& outSegments, const PublishedTracks& outTracks,
                           Array<Collision> collisions, Array<CarriedCluster> carried) {
    flow.publish(Published{.segments = outSegments.records, .segmentClusterIds = outSegments.clusterIds,
                           .tracks = outTracks.records, .trackClusterIds = outTracks.clusterIds,
                           .trackClusterFlags = outTracks.clusterFlags, .residuals = outTracks.residuals,
                           .collisions = collisions, .carried = carried, .summary = event.summary});
  };
  if (!task.merges) {
    const PublishedSegments outSegments = publishSegments(flow, task, event, slices, segments, delays);
    return publish(outSegments, {none, none, none, none, none}, none, none);
  }

  const SegmentEnds ends{.segments = segments.list, .geometry = event.geometry, .layout = event.layout,
                         .model = event.followModel, .cuts = event.cuts(&Settings::link)};
  const Array<int> partner = linkSegments(flow, event, ends, segments);
  addStubs(flow, event, slices, ends, segments, partner);
  const Tracks tracks = collectTracks(flow, event, slices, ends, partner);
  if (task.findsTimes) delays = findDelays(flow, event, slices, segments, ends, partner, tracks);
  const PublishedSegments outSegments = publishSegments(flow, task, event, slices, segments, delays);
  const Fits fits = fitTracks(flow, task, event, slices, tracks, delays);
  const PublishedTracks outTracks = publishTracks(flow, settings, task, event, slices, tracks, fits);
  if (!task.findsTimes) return publish(outSegments, outTracks, findCollisions(flow, event, outTracks.records), none);
  const Array<Collision> collisions = publishTimes(flow, event, tracks, delays, outTracks);
  publish(outSegments, outTracks, collisions, listCarried(flow, event, slices, tracks, delays, outTracks));
}

// clang-format on

}  // namespace tpctrack::kernels
