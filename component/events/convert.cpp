#include "component/events/convert.hpp"

#include <algorithm>
#include <iterator>

namespace tpctrack {
namespace {

using google::protobuf::RepeatedField;

static_assert(unsigned{v1::TRACK_FLAG_MOMENTUM_NOT_MEASURED} == kMomentumNotMeasured &&
              unsigned{v1::TRACK_FLAG_LOOPER} == kLooper &&
              unsigned{v1::TRACK_FLAG_CROSSES_CENTRAL_ELECTRODE} == kCrossesCentralElectrode &&
              unsigned{v1::TRACK_FLAG_SPLIT_AT_KINK} == kSplitAtKink);
static_assert(unsigned{v1::CLUSTER_FLAG_USED} == kClusterUsed && unsigned{v1::CLUSTER_FLAG_SHARED} == kClusterShared &&
              unsigned{v1::CLUSTER_FLAG_OWNED} == kClusterOwned);

template <class Value>
Value* grow(RepeatedField<Value>* column, std::size_t count) {
  column->Reserve(static_cast<int>(count));
  return count == 0 ? nullptr : column->AddNAlreadyReserved(static_cast<int>(count));
}

template <class Record, class Value>
void fillColumn(std::span<const Record> records, Value Record::*member, RepeatedField<Value>* column) {
  Value* to = grow(column, records.size());
  for (const Record& record : records) *to++ = record.*member;
}

template <class Record>
void fillParameters(std::span<const Record> records, TrackParameters Record::*member, v1::TrackParameters& columns) {
  const auto fill = [&](float TrackParameters::*parameter, RepeatedField<float>* column) {
    float* to = grow(column, records.size());
    for (const Record& record : records) *to++ = (record.*member).*parameter;
  };
  fill(&TrackParameters::alpha, columns.mutable_alpha());
  fill(&TrackParameters::x, columns.mutable_x());
  fill(&TrackParameters::y, columns.mutable_y());
  fill(&TrackParameters::z, columns.mutable_z());
  fill(&TrackParameters::sinPhi, columns.mutable_sin_phi());
  fill(&TrackParameters::tanLambda, columns.mutable_tan_lambda());
  fill(&TrackParameters::qOverPt, columns.mutable_q_over_pt());
  constexpr std::size_t kElements = std::extent_v<decltype(TrackParameters::covariance)>;
  float* to = grow(columns.mutable_covariance(), records.size() * kElements);
  for (const Record& record : records) to = std::copy_n(std::begin((record.*member).covariance), kElements, to);
}

template <class Record>
std::size_t countClusters(std::span<const Record> records) {
  std::size_t count = 0;
  for (const Record& record : records) count += record.clusterCount;
  return count;
}

/// The tracker's lists may lie in any order, with gaps; the protocol's follow one another.
template <class Record, class From, class To>
void packLists(std::span<const Record> records, std::span<const From> lists, To* to) {
  for (const Record& record : records) to = std::copy_n(lists.data() + record.firstCluster, record.clusterCount, to);
}

void fillSliceOutput(const EventOutput& output, v1::SliceOutput& columns) {
  const std::span segments = output.segments;
  fillColumn(segments, &Segment::slice, columns.mutable_slice());
  fillColumn(segments, &Segment::parent, columns.mutable_parent());
  fillColumn(segments, &Segment::chi2, columns.mutable_chi2());
  fillColumn(segments, &Segment::clusterCount, columns.mutable_cluster_count());
  fillParameters(segments, &Segment::parameters, *columns.mutable_parameters());
  packLists(segments, output.segmentClusterIds, grow(columns.mutable_cluster_id(), countClusters(segments)));
}

void fillTracks(const EventOutput& output, v1::Tracks& columns) {
  const std::span tracks = output.tracks;
  columns.set_mass_hypothesis(kMassHypothesis);
  fillParameters(tracks, &Track::first, *columns.mutable_first());
  fillParameters(tracks, &Track::last, *columns.mutable_last());
  fillColumn(tracks, &Track::chi2, columns.mutable_chi2());
  fillColumn(tracks, &Track::ndf, columns.mutable_ndf());
  fillColumn(tracks, &Track::flags, columns.mutable_flags());
  fillColumn(tracks, &Track::dcaXy, columns.mutable_dca_xy());
  fillColumn(tracks, &Track::dcaZ, columns.mutable_dca_z());
  fillColumn(tracks, &Track::dEdx, columns.mutable_de_dx());
  fillColumn(tracks, &Track::clusterCount, columns.mutable_cluster_count());
  const std::size_t clusters = countClusters(tracks);
  packLists(tracks, output.trackClusterIds, grow(columns.mutable_cluster_id(), clusters));
  columns.mutable_cluster_flags()->resize(clusters);
  packLists(tracks, output.trackClusterFlags, reinterpret_cast<std::uint8_t*>(columns.mutable_cluster_flags()->data()));
}

void fillSummary(const EventOutput& output, v1::Summary& summary) {
  summary.set_segments(static_cast<std::uint32_t>(output.segments.size()));
  summary.set_tracks(static_cast<std::uint32_t>(output.tracks.size()));
  summary.set_failed_fits(output.failedFits);
  summary.set_retries(output.retries);
  for (const std::string_view limit : output.exceededLimits) summary.add_exceeded_limits(limit.data(), limit.size());
  if (!output.exceededLimits.empty()) summary.set_flags(summary.flags() | v1::EVENT_FLAG_EXCEEDED_LIMITS);
  summary.set_seconds(output.seconds);
  for (const StageTime& time : output.stages) {
    v1::StageTime& stage = *summary.add_stages();
    stage.set_name(time.name);
    stage.set_seconds(time.seconds);
  }
}

}  // namespace

ClusterColumns viewColumns(const v1::ClusterBlock& block) {
  return {.slice = block.slice(),
          .count = static_cast<std::uint32_t>(block.id_size()),
          .id = block.id().data(),
          .row = block.row().data(),
          .x = block.x().data(),
          .y = block.y().data(),
          .z = block.z().data(),
          .charge = block.charge().data()};
}

void addTrackerOutput(const EventOutput& output, int sliceCount, v1::Event& event) {
  v1::SliceOutput& slices = *event.add_slice_outputs();
  slices.set_last_slice(static_cast<std::uint32_t>(sliceCount - 1));
  fillSliceOutput(output, slices);
  fillTracks(output, *event.mutable_tracks());
  fillSummary(output, *event.mutable_summary());
}

}  // namespace tpctrack
