#include "component/storage/input_writer.hpp"
#include "component/protocol/encoded_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "component/protocol/pad_block.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/storage/recording_writer.hpp"
#include "component/text/log.hpp"
#include "tpctrack/v1/event.pb.h"
#include "tpctrack/v1/run.pb.h"
#include "tracker/records/slice_pads.hpp"

namespace tpctrack {
namespace {

constexpr std::uint64_t kRunNumber = 1;

void packBlock(const ClusterColumns& from, v1::ClusterBlock& to) {
  to.set_slice(from.slice);
  to.mutable_id()->Add(from.id, from.id + from.count);
  to.mutable_row()->Add(from.row, from.row + from.count);
  to.mutable_x()->Add(from.x, from.x + from.count);
  to.mutable_y()->Add(from.y, from.y + from.count);
  to.mutable_z()->Add(from.z, from.z + from.count);
  to.mutable_charge()->Add(from.charge, from.charge + from.count);
  if (from.flags != nullptr) to.set_readout_flags(from.flags, from.count);
}

void packParticle(const TrueParticle& from, v1::Particles& to) {
  to.add_id(from.id);
  to.add_pdg(from.pdg);
  to.add_charge(from.charge);
  to.add_primary(from.primary);
  to.add_vx(from.vertex[0]);
  to.add_vy(from.vertex[1]);
  to.add_vz(from.vertex[2]);
  to.add_px(from.momentum[0]);
  to.add_py(from.momentum[1]);
  to.add_pz(from.momentum[2]);
  to.add_first_slice(from.firstSlice);
  to.add_first_row(from.firstRow);
  to.add_first_y(from.firstY);
  to.add_first_z(from.firstZ);
  to.add_first_px(from.firstMomentum[0]);
  to.add_first_py(from.firstMomentum[1]);
  to.add_first_pz(from.firstMomentum[2]);
}

void packOrigins(std::span<const ClusterOrigin> origins, v1::Truth& to) {
  for (const ClusterOrigin& origin : origins) {
    to.add_cluster(origin.cluster);
    to.add_particle(origin.particle);
    to.add_second_particle(origin.secondParticle);
  }
}

void packParticles(std::span<const TrueParticle> particles, bool withTimes, v1::Truth& to) {
  for (const TrueParticle& particle : particles) {
    packParticle(particle, *to.mutable_particles());
    if (!withTimes) continue;
    to.mutable_particles()->add_collision(particle.collision);
    to.mutable_particles()->add_time(particle.time);
  }
}

bool knowsTimes(const Truth& truth) {
  return std::ranges::any_of(truth.particles,
                             [](const TrueParticle& one) { return one.collision != kUnknownCollision; });
}

void packTruth(const Truth& from, v1::Truth& to) {
  packOrigins(from.clusters, to);
  packParticles(from.particles, knowsTimes(from), to);
}

template <class Value, class Visitor>
void forEachPiece(const std::vector<Value>& values, std::size_t longest, const Visitor& visit) {
  for (std::size_t first = 0; first < values.size(); first += longest) {
    visit(std::span(values).subspan(first, std::min(longest, values.size() - first)));
  }
}

/// Packs `count` of a block's clusters, from the index `first` on.
void packSomePads(PadBlock block, std::uint32_t first, std::uint32_t count, v1::ClusterBlock& to) {
  std::vector<std::uint32_t> rowCounts(block.rows);
  for (std::uint32_t row = 0, end = 0; row < block.rows; ++row) {
    const std::uint32_t start = std::exchange(end, end + block.rowCounts[row]);
    rowCounts[row] = std::clamp(end, first, first + count) - std::clamp(start, first, first + count);
  }
  while (!rowCounts.empty() && rowCounts.back() == 0) rowCounts.pop_back();
  block.count = count;
  block.rowCounts = rowCounts.data();
  block.rows = static_cast<std::uint32_t>(rowCounts.size());
  block.clusters += first;
  block.firstId += first;
  if (block.id != nullptr) block.id += first;
  packPads(block, to);
}

}  // namespace

InputWriter::InputWriter(const std::string& path, const std::string& command, const Config& config,
                         std::uint64_t stream)
    : path_(path), detector_(config.detector), stream_(stream) {
  checkDistinctFiles(config, path);
  writer_ = std::make_unique<RecordingWriter>(path);
  v1::RunStart start;
  v1::Producer& producer = *start.add_producers();
  producer.set_name(command);
  producer.set_build(buildName());
  producer.set_settings_hash(configHash(config));
  producer.set_configuration(toToml(config));
  Message message = makeMessage(v1::TOPIC_RUN_START, {stream_, kRunNumber}, start);
  nameMap(encodeMap(config.detector.distortions), message);
  writer_->write(message);
}

InputWriter::~InputWriter() = default;

void InputWriter::warnIfMisplaced(std::uint64_t number, std::span<const ClusterColumns> blocks) {
  if (const auto misplacement = findMisplacement(blocks, detector_); misplacement && misplacedEvents_++ == 0) {
    logWarning(fmt::format("event {} does not fit the detector {}: {}", number, detector_.name, *misplacement));
  }
}

void InputWriter::write(std::uint64_t number, float bz, std::span<const ClusterColumns> blocks, const Truth* truth) {
  warnIfMisplaced(number, blocks);
  v1::Event event;
  event.set_bz(bz);
  for (const ClusterColumns& block : blocks) {
    packBlock(block, *event.add_blocks());
    clusters_ += block.count;
  }
  if (truth != nullptr) packTruth(*truth, *event.mutable_truth());
  writer_->write(makeEventMessage(v1::TOPIC_CLUSTERS, {stream_, kRunNumber}, number, event));
  ++events_;
}

void InputWriter::write(std::uint64_t number, float bz, const Readout& readout, std::span<const PadBlock> blocks,
                        const Truth* truth) {
  if (!readout.isContinuous) {
    std::vector<SliceClusters> positions(detector_.sliceCount());
    for (const PadBlock& block : blocks) {
      addPositions(block, detector_, readout.driftVelocity, readout.triggerTime, positions[block.slice]);
    }
    warnIfMisplaced(number, toBlocks(positions));
  }
  std::uint64_t count = 0;
  for (const PadBlock& block : blocks) count += block.count;
  const bool isWhole = count <= kClustersPerMessage;

  v1::Event event;
  const auto writeMessage = [&](bool isLast = false) {
    event.set_bz(bz);
    *event.mutable_readout() = packReadout(readout);
    Message message = makeEventMessage(v1::TOPIC_CLUSTERS, {stream_, kRunNumber}, number, event);
    message.envelope.set_whole_event(isLast);
    writer_->write(message);
    event = {};
  };
  if (truth != nullptr && isWhole) packTruth(*truth, *event.mutable_truth());
  // An event closes with its last block, so its truth goes first.
  if (truth != nullptr && !isWhole) {
    forEachPiece(truth->clusters, kClustersPerMessage, [&](std::span<const ClusterOrigin> origins) {
      packOrigins(origins, *event.mutable_truth());
      writeMessage();
    });
    // A particle takes as many bytes as some eight clusters.
    const bool withTimes = knowsTimes(*truth);
    forEachPiece(truth->particles, kClustersPerMessage / 8, [&](std::span<const TrueParticle> particles) {
      packParticles(particles, withTimes, *event.mutable_truth());
      writeMessage();
    });
  }

  std::uint32_t inMessage = 0;
  for (const PadBlock& block : blocks) {
    const std::uint32_t parts = std::max(1U, (block.count + kClustersPerMessage - 1) / kClustersPerMessage);
    for (std::uint32_t part = 0; part < parts; ++part) {
      const std::uint32_t first = part * kClustersPerMessage;
      const std::uint32_t inPart = std::min(kClustersPerMessage, block.count - first);
      if (inMessage + inPart > kClustersPerMessage) {
        writeMessage();
        inMessage = 0;
      }
      v1::ClusterBlock& packed = *event.add_blocks();
      packSomePads(block, first, inPart, packed);
      packed.set_part(part);
      if (parts > 1) packed.set_parts(parts);
      inMessage += inPart;
    }
  }
  writeMessage(true);
  clusters_ += count;
  ++events_;
  if (readout.isContinuous) ++frames_;
}

void InputWriter::finish() {
  v1::RunEnd end;
  end.set_events(events_);
  writer_->write(makeMessage(v1::TOPIC_RUN_END, {stream_, kRunNumber}, end));
  writer_->finish();
  if (misplacedEvents_ > 1) logWarning(fmt::format("{} events have misplaced clusters", misplacedEvents_));
  fmt::print(stderr, "{}: {} {}, {} clusters\n", path_, events_, frames_ > 0 ? "time frames" : "events", clusters_);
}

}  // namespace tpctrack
