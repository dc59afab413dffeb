#include "component/storage/stored_event.hpp"

#include <fmt/format.h>

#include <numeric>
#include <stdexcept>

#include "component/protocol/built_event.hpp"
#include "component/protocol/compact_tracks.hpp"
#include "component/protocol/convert.hpp"
#include "component/protocol/input_fields.hpp"
#include "component/protocol/message.hpp"
#include "component/protocol/pad_block.hpp"

namespace tpctrack {
namespace {

/// Twice what the most missing blocks take. Parsed, a summary may take 30 times its size.
constexpr std::size_t kMaxStoredSummaryBytes = 2U << 20U;

ClusterColumns unpackBlock(const v1::ClusterBlock& block) {
  if (block.encoding() != v1::COLUMN_ENCODING_PLAIN) {
    throw std::runtime_error(fmt::format("slice {} has an unknown column encoding", block.slice()));
  }
  requireLength("clusters", block.id_size(), block.row(), block.x(), block.y(), block.z(), block.charge());
  if (!block.readout_flags().empty()) requireLength("clusters", block.id_size(), block.readout_flags());
  return viewColumns(block);
}

PadBlock unpackPadBlock(const v1::ClusterBlock& block) {
  if (const std::optional<std::string> fault = findPadColumnFault(block)) throw std::runtime_error(*fault);
  const PadBlock pads = viewPads(block);
  const std::uint64_t counted = std::accumulate(block.row_counts().begin(), block.row_counts().end(), std::uint64_t{0});
  if (counted == pads.count) return pads;
  throw std::runtime_error(
      fmt::format("slice {} has {} clusters, but its rows' counts add up to {}", pads.slice, pads.count, counted));
}

Truth unpackTruth(const v1::Truth& from) {
  Truth truth;
  requireLength("truth", from.cluster_size(), from.particle(), from.second_particle());
  truth.clusters.reserve(from.cluster_size());
  for (int i = 0; i < from.cluster_size(); ++i) {
    truth.clusters.push_back({from.cluster(i), from.particle(i), from.second_particle(i)});
  }
  const v1::Particles& p = from.particles();
  requireLength("particles", p.id_size(), p.pdg(), p.charge(), p.primary(), p.vx(), p.vy(), p.vz(), p.px(), p.py(),
                p.pz(), p.first_slice(), p.first_row(), p.first_y(), p.first_z(), p.first_px(), p.first_py(),
                p.first_pz());
  const bool hasCollisions = !p.collision().empty();
  requireLength("particles", hasCollisions ? p.id_size() : 0, p.collision(), p.time());
  for (int i = 0; i < p.id_size(); ++i) {
    truth.particles.push_back({p.id(i),
                               p.pdg(i),
                               p.charge(i),
                               p.primary(i),
                               {p.vx(i), p.vy(i), p.vz(i)},
                               {p.px(i), p.py(i), p.pz(i)},
                               p.first_slice(i),
                               p.first_row(i),
                               p.first_y(i),
                               p.first_z(i),
                               {p.first_px(i), p.first_py(i), p.first_pz(i)},
                               hasCollisions ? p.collision(i) : kUnknownCollision,
                               hasCollisions ? p.time(i) : 0});
  }
  return truth;
}

StoredSegments unpackSegments(const v1::Event& event) {
  StoredSegments segments;
  std::int64_t listed = 0;
  for (const v1::SliceOutput& output : event.slice_outputs()) appendSegments(output, segments);
  for (const Segment& segment : segments.records) listed += segment.clusterCount;
  if (!segments.clusterIds.empty()) requireLength("slice outputs", listed, segments.clusterIds);
  return segments;
}

}  // namespace

std::uint64_t StoredEvent::clusterCount() const {
  std::uint64_t count = 0;
  for (const ClusterColumns& block : blocks) count += block.count;
  for (const PadBlock& block : padBlocks) count += block.count;
  return count;
}

EventInput StoredEvent::input() const {
  return {.bz = bz.value(),
          .blocks = blocks,
          .padBlocks = padBlocks,
          .readout = readout,
          .distortions = conditions.neededMap()};
}

EventOutput trackStored(Tracker& tracker, const StoredEvent& event, const StageObserver& observer) {
  const auto fault = [&](const char* cause) {
    return std::runtime_error(fmt::format("event {}: {}", event.number, cause));
  };
  if (!event.hasClusters()) throw fault("it carries no clusters; give the tracker's input, not its output");
  if (!event.bz) throw fault("it gives no field");
  EventInput input;
  try {
    input = event.input();
  } catch (const std::runtime_error& error) {
    throw fault(error.what());
  }
  try {
    return tracker.track(input, observer);
  } catch (const std::invalid_argument& error) {
    throw fault(error.what());
  }
}

std::shared_ptr<v1::Event> parseEventBody(const Message& message) {
  // An empty entry takes 2 bytes to store and over 200 to hold, so entries are counted before any is parsed.
  const std::optional<InputFields> fields = splitBody(message.body.view(), kMaxBlocksPerEvent);
  if (!fields) throw std::runtime_error("its body is not a valid tpctrack.v1.Event");
  if (fields->longest > kMaxBlocksPerEvent) {
    throw std::runtime_error(fmt::format("it has over {} blocks, or other entries of one kind", kMaxBlocksPerEvent));
  }
  std::size_t summaryBytes = 0;
  for (const std::string_view summary : fields->summaries) summaryBytes += summary.size();
  if (summaryBytes > kMaxStoredSummaryBytes) {
    throw std::runtime_error(fmt::format("its summary is over {} bytes", kMaxStoredSummaryBytes));
  }
  auto event = std::make_shared<v1::Event>();
  parseBody(message, *event);
  expandCompactTracks(*event);
  return event;
}

void applyConditions(const Message& message, StoredEvent& event) {
  event.conditions = unpackConditions(message);
  event.readout.driftVelocity = event.conditions.driftVelocity.value_or(event.readout.driftVelocity);
}

StoredEvent unpackEvent(std::uint64_t number, std::shared_ptr<const v1::Event> message) {
  StoredEvent event;
  event.number = number;
  if (message->has_bz()) event.bz = message->bz();
  event.readout = unpackReadout(message->readout());
  for (const v1::ClusterBlock& block : message->blocks()) {
    holdsPads(block) ? event.padBlocks.push_back(unpackPadBlock(block)) : event.blocks.push_back(unpackBlock(block));
  }
  if (message->has_truth()) event.truth = unpackTruth(message->truth());
  if (message->slice_outputs_size() > 0) event.segments = unpackSegments(*message);
  if (message->has_tracks()) event.tracks = unpackTracks(message->tracks());
  if (message->has_summary()) event.summary = &message->summary();
  event.message = std::move(message);
  return event;
}

}  // namespace tpctrack
