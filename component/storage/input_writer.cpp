#include "component/storage/input_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "component/storage/overwrite_guard.hpp"
#include "component/storage/recording_writer.hpp"
#include "component/text/log.hpp"
#include "tpctrack/v1/event.pb.h"
#include "tpctrack/v1/run.pb.h"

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

void packTruth(const Truth& from, v1::Truth& to) {
  for (const ClusterOrigin& origin : from.clusters) {
    to.add_cluster(origin.cluster);
    to.add_particle(origin.particle);
    to.add_second_particle(origin.secondParticle);
  }
  for (const TrueParticle& particle : from.particles) packParticle(particle, *to.mutable_particles());
  if (std::ranges::all_of(from.particles, [](const TrueParticle& one) { return one.collision == kUnknownCollision; })) {
    return;
  }
  for (const TrueParticle& particle : from.particles) {
    to.mutable_particles()->add_collision(particle.collision);
    to.mutable_particles()->add_time(particle.time);
  }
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
  writer_->write(makeMessage(v1::TOPIC_RUN_START, {stream_, kRunNumber}, start));
}

InputWriter::~InputWriter() = default;

void InputWriter::write(std::uint64_t number, float bz, std::span<const ClusterColumns> blocks, const Truth* truth) {
  if (const auto misplacement = findMisplacement(blocks, detector_); misplacement && misplacedEvents_++ == 0) {
    logWarning(fmt::format("event {} does not fit the detector {}: {}", number, detector_.name, *misplacement));
  }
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

void InputWriter::finish() {
  v1::RunEnd end;
  end.set_events(events_);
  writer_->write(makeMessage(v1::TOPIC_RUN_END, {stream_, kRunNumber}, end));
  writer_->finish();
  if (misplacedEvents_ > 1) logWarning(fmt::format("{} events have misplaced clusters", misplacedEvents_));
  fmt::print(stderr, "{}: {} events, {} clusters\n", path_, events_, clusters_);
}

}  // namespace tpctrack
