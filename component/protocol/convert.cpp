#include "component/protocol/convert.hpp"

#include <cstring>
#include <functional>

#include "component/protocol/compact_tracks.hpp"
#include "component/protocol/field_writer.hpp"
#include "component/protocol/message.hpp"
#include "component/protocol/shared_pool.hpp"

namespace tpctrack {
namespace {

static_assert(unsigned{v1::TRACK_FLAG_MOMENTUM_NOT_MEASURED} == kMomentumNotMeasured &&
              unsigned{v1::TRACK_FLAG_LOOPER} == kLooper &&
              unsigned{v1::TRACK_FLAG_CROSSES_CENTRAL_ELECTRODE} == kCrossesCentralElectrode &&
              unsigned{v1::TRACK_FLAG_SPLIT_AT_KINK} == kSplitAtKink &&
              unsigned{v1::TRACK_FLAG_CUT_BY_FRAME} == kCutByFrame);
static_assert(unsigned{v1::CLUSTER_FLAG_USED} == kClusterUsed && unsigned{v1::CLUSTER_FLAG_SHARED} == kClusterShared &&
              unsigned{v1::CLUSTER_FLAG_OWNED} == kClusterOwned);

/// `get(record)` refers to a number, or an array of them, of a fixed width on the wire.
template <class Record, class Get>
void putColumn(auto& fields, int field, std::span<const Record> records, Get get) {
  constexpr std::size_t kSize = sizeof(std::invoke_result_t<Get, const Record&>);
  fields.bytes(field, records.size() * kSize, [records, get](std::uint8_t* to) {
    for (const Record& record : records) {
      std::memcpy(to, &std::invoke(get, record), kSize);
      to += kSize;
    }
  });
}

enum class Covariances { kPlain, kLeftOut };

template <class Record>
void putParameters(auto& parent, int field, std::span<const Record> records, TrackParameters Record::*member,
                   Covariances covariances = Covariances::kPlain) {
  using Message = v1::TrackParameters;
  parent.message(field, [&](auto& fields) {
    const auto put = [&](int column, auto parameter) {
      putColumn(
          fields, column, records, [=](const Record& record) -> auto& { return (record.*member).*parameter; });
    };
    put(Message::kAlphaFieldNumber, &TrackParameters::alpha);
    put(Message::kXFieldNumber, &TrackParameters::x);
    put(Message::kYFieldNumber, &TrackParameters::y);
    put(Message::kZFieldNumber, &TrackParameters::z);
    put(Message::kSinPhiFieldNumber, &TrackParameters::sinPhi);
    put(Message::kTanLambdaFieldNumber, &TrackParameters::tanLambda);
    put(Message::kQOverPtFieldNumber, &TrackParameters::qOverPt);
    if (covariances == Covariances::kPlain) put(Message::kCovarianceFieldNumber, &TrackParameters::covariance);
  });
}

/// Records, and the length of their cluster lists together, which is 0 if those are left out.
template <class Record>
struct Table {
  Table(std::span<const Record> all, unsigned parts, bool ofFrame) : records(all), hasTimes(ofFrame) {
    if ((parts & kPartClusterLists) == 0) return;
    for (const Record& record : records) clusters += record.clusterCount;
  }

  std::span<const Record> records;
  bool hasTimes;
  std::size_t clusters = 0;
};

/// The tracker's lists may lie in any order, with gaps; the protocol's follow one another.
template <class Record, class Value>
void putLists(auto& fields, int field, const Table<Record>& table, std::span<const Value> lists) {
  fields.bytes(field, table.clusters * sizeof(Value), [&](std::uint8_t* to) {
    for (const Record& record : table.records) {
      const std::size_t size = record.clusterCount * sizeof(Value);
      std::memcpy(to, lists.data() + record.firstCluster, size);
      to += size;
    }
  });
}

void putSliceOutput(auto& fields, const Table<Segment>& segments, const EventOutput& output, SliceSpan slices) {
  using Message = v1::SliceOutput;
  fields.number(Message::kFirstSliceFieldNumber, slices.first);
  fields.number(Message::kLastSliceFieldNumber, slices.last);
  putColumn(fields, Message::kSliceFieldNumber, segments.records, &Segment::slice);
  putColumn(fields, Message::kParentFieldNumber, segments.records, &Segment::parent);
  putColumn(fields, Message::kChi2FieldNumber, segments.records, &Segment::chi2);
  putParameters(fields, Message::kParametersFieldNumber, segments.records, &Segment::parameters);
  putColumn(fields, Message::kClusterCountFieldNumber, segments.records, &Segment::clusterCount);
  putLists(fields, Message::kClusterIdFieldNumber, segments, output.segmentClusterIds);
  if (segments.hasTimes) putColumn(fields, Message::kTimeFieldNumber, segments.records, &Segment::time);
}

void putCollisions(auto& fields, std::span<const Collision> collisions, bool hasTimes) {
  using Message = v1::Collisions;
  putColumn(fields, Message::kXFieldNumber, collisions, &Collision::x);
  putColumn(fields, Message::kYFieldNumber, collisions, &Collision::y);
  putColumn(fields, Message::kZFieldNumber, collisions, &Collision::z);
  putColumn(fields, Message::kCovarianceFieldNumber, collisions, &Collision::covariance);
  putColumn(fields, Message::kChi2FieldNumber, collisions, &Collision::chi2);
  putColumn(fields, Message::kNdfFieldNumber, collisions, &Collision::ndf);
  putColumn(fields, Message::kTrackCountFieldNumber, collisions, &Collision::trackCount);
  if (!hasTimes) return;
  putColumn(fields, Message::kTimeFieldNumber, collisions, &Collision::time);
  putColumn(fields, Message::kSigmaTimeFieldNumber, collisions, &Collision::sigmaTime);
}

void putResiduals(auto& fields, const Table<Track>& tracks, std::span<const Residual> residuals) {
  using Message = v1::Residuals;
  const auto put = [&](int field, float Residual::*member) {
    fields.bytes(field, tracks.clusters * sizeof(float), [&](std::uint8_t* to) {
      for (const Track& track : tracks.records) {
        for (const Residual& residual : residuals.subspan(track.firstCluster, track.clusterCount)) {
          std::memcpy(to, &(residual.*member), sizeof(float));
          to += sizeof(float);
        }
      }
    });
  };
  put(Message::kYFieldNumber, &Residual::y);
  put(Message::kZFieldNumber, &Residual::z);
  put(Message::kSigmaYFieldNumber, &Residual::sigmaY);
  put(Message::kSigmaZFieldNumber, &Residual::sigmaZ);
}

void putTimes(auto& fields, std::span<const Track> tracks) {
  using Message = v1::Tracks;
  const auto put = [&](int field, float TrackTime::*member) {
    putColumn(
        fields, field, tracks, [=](const Track& track) -> auto& { return track.time.*member; });
  };
  put(Message::kTimeFieldNumber, &TrackTime::time);
  put(Message::kSigmaTimeFieldNumber, &TrackTime::sigma);
  put(Message::kEarliestTimeFieldNumber, &TrackTime::earliest);
  put(Message::kLatestTimeFieldNumber, &TrackTime::latest);
}

void putTracks(auto& fields, const Table<Track>& tracks, const EventOutput& output, Covariances covariances) {
  using Message = v1::Tracks;
  fields.real(Message::kMassHypothesisFieldNumber, kMassHypothesis);
  putParameters(fields, Message::kFirstFieldNumber, tracks.records, &Track::first, covariances);
  putParameters(fields, Message::kLastFieldNumber, tracks.records, &Track::last, covariances);
  putColumn(fields, Message::kChi2FieldNumber, tracks.records, &Track::chi2);
  putColumn(fields, Message::kNdfFieldNumber, tracks.records, &Track::ndf);
  putColumn(fields, Message::kFlagsFieldNumber, tracks.records, &Track::flags);
  putColumn(fields, Message::kDcaXyFieldNumber, tracks.records, &Track::dcaXy);
  putColumn(fields, Message::kDcaZFieldNumber, tracks.records, &Track::dcaZ);
  putColumn(fields, Message::kDeDxFieldNumber, tracks.records, &Track::dEdx);
  putColumn(fields, Message::kClusterCountFieldNumber, tracks.records, &Track::clusterCount);
  putLists(fields, Message::kClusterIdFieldNumber, tracks, output.trackClusterIds);
  putLists(fields, Message::kClusterFlagsFieldNumber, tracks, output.trackClusterFlags);
  putParameters(fields, Message::kBeamFieldNumber, tracks.records, &Track::beam, covariances);
  putColumn(fields, Message::kMassFieldNumber, tracks.records, &Track::mass);
  putColumn(fields, Message::kChargeNumberFieldNumber, tracks.records, &Track::chargeNumber);
  putColumn(fields, Message::kCollisionFieldNumber, tracks.records, &Track::collision);
  fields.message(Message::kCollisionsFieldNumber,
                 [&](auto& columns) { putCollisions(columns, output.collisions, tracks.hasTimes); });
  if (tracks.clusters > 0 && !output.residuals.empty()) {
    fields.message(Message::kResidualsFieldNumber,
                   [&](auto& columns) { putResiduals(columns, tracks, output.residuals); });
  }
  if (tracks.hasTimes) putTimes(fields, tracks.records);
}

void putCompactTracks(auto& fields, const Table<Track>& tracks, const EventOutput& output, const std::string& steps) {
  using Message = v1::CompactTracks;
  const Table withoutLists(tracks.records, 0, tracks.hasTimes);
  fields.message(Message::kTracksFieldNumber,
                 [&](auto& columns) { putTracks(columns, withoutLists, output, Covariances::kLeftOut); });
  const auto putFactors = [&](int field, TrackParameters Track::*member) {
    fields.bytes(field, tracks.records.size() * kFactorBytes, [&](std::uint8_t* to) {
      for (const Track& track : tracks.records) {
        packFactor(track.*member, to);
        to += kFactorBytes;
      }
    });
  };
  putFactors(Message::kFirstFactorFieldNumber, &Track::first);
  putFactors(Message::kLastFactorFieldNumber, &Track::last);
  putFactors(Message::kBeamFactorFieldNumber, &Track::beam);
  fields.bytes(Message::kClusterStepsFieldNumber, steps.size(),
               [&](std::uint8_t* to) { steps.copy(reinterpret_cast<char*>(to), steps.size()); });
}

}  // namespace

void summarise(const EventOutput& output, v1::Summary& summary) {
  summary.set_segments(static_cast<std::uint32_t>(output.segments.size()));
  summary.set_tracks(static_cast<std::uint32_t>(output.tracks.size()));
  summary.set_failed_fits(summary.failed_fits() + output.failedFits);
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

ClusterColumns viewColumns(const v1::ClusterBlock& block) {
  return {.slice = block.slice(),
          .count = static_cast<std::uint32_t>(block.id_size()),
          .id = block.id().data(),
          .row = block.row().data(),
          .x = block.x().data(),
          .y = block.y().data(),
          .z = block.z().data(),
          .charge = block.charge().data(),
          .flags = block.readout_flags().empty() ? nullptr
                                                 : reinterpret_cast<const std::uint8_t*>(block.readout_flags().data())};
}

Bytes serialiseResult(const v1::Event& input, const EventOutput& output, SliceSpan slices, const v1::Summary& summary,
                      unsigned parts, SharedPool* pool) {
  const Table segments(output.segments, parts, input.readout().continuous());
  const Table tracks(output.tracks, parts, input.readout().continuous());
  const std::size_t inputSize = input.ByteSizeLong();
  const std::size_t summarySize = summary.ByteSizeLong();
  const bool isCompact = (parts & kPartCompactTracks) != 0;
  const std::string steps = isCompact && tracks.clusters > 0 ? packClusterSteps(output) : "";
  const auto put = [&](auto& event) {
    if ((parts & kPartSliceOutputs) != 0) {
      event.message(v1::Event::kSliceOutputsFieldNumber,
                    [&](auto& fields) { putSliceOutput(fields, segments, output, slices); });
    }
    if ((parts & kPartTracks) != 0) {
      event.message(v1::Event::kTracksFieldNumber,
                    [&](auto& fields) { putTracks(fields, tracks, output, Covariances::kPlain); });
    }
    event.bytes(v1::Event::kSummaryFieldNumber, summarySize,
                [&](std::uint8_t* to) { static_cast<void>(summary.SerializeWithCachedSizesToArray(to)); });
    if (isCompact) {
      event.message(v1::Event::kCompactTracksFieldNumber,
                    [&](auto& fields) { putCompactTracks(fields, tracks, output, steps); });
    }
  };
  return makeBody(pool, checkedBodySize(inputSize + FieldCounter::sizeOf(put)), [&](char* to) {
    FieldWriter writer(input.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(to)));
    put(writer);
  });
}

}  // namespace tpctrack
