#include "component/storage/table_export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "component/storage/columns.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/validation/each_cluster.hpp"
#include "component/validation/momentum.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {
namespace {

constexpr std::array<const char*, 5> kParameterNames{"y", "z", "sin_phi", "tan_lambda", "q_over_pt"};

/// Each name comes with a comma before it.
std::string helixColumns(const std::string& prefix) {
  std::string names = fmt::format(",{0}alpha,{0}x", prefix);
  for (const char* name : kParameterNames) names += fmt::format(",{}{}", prefix, name);
  for (const char* name : kParameterNames) names += fmt::format(",{}sigma_{}", prefix, name);
  return names;
}

std::string covarianceColumns(const std::string& prefix) {
  std::string names;
  for (std::size_t row = 0; row < kParameterNames.size(); ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      names += fmt::format(",{}cov_{}_{}", prefix, kParameterNames.at(row), kParameterNames.at(column));
    }
  }
  return names;
}

std::array<float, 12> helixCells(const TrackParameters& p) {
  const auto sigma = [&](int index) { return std::sqrt(p.covariance[index]); };
  return {p.alpha, p.x, p.y, p.z, p.sinPhi, p.tanLambda, p.qOverPt, sigma(0), sigma(2), sigma(5), sigma(9), sigma(14)};
}

struct ClusterIndex {
  std::uint32_t id;
  std::uint32_t block;
  std::uint32_t index;
  std::uint32_t row;
};

void addWord(std::string& list, std::string_view word) { list.append(list.empty() ? "" : " ").append(word); }

}  // namespace

TableExport::TableExport(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
}

CsvWriter& TableExport::table(const std::string& name, std::string_view header) {
  if (const auto open = tables_.find(name); open != tables_.end()) return open->second;
  checkHoldsNoRecording(folder_ / name);
  return tables_.try_emplace(name, folder_ / name, header).first->second;
}

GrowingTable& TableExport::growingTable(const std::string& name, std::string_view columns) {
  return growingTables_.try_emplace(name, folder_ / name, std::string(columns)).first->second;
}

/// `import` reads a table of one form, so the form that comes second gets a file of its own.
GrowingTable& TableExport::clusterTable(std::string_view columns) {
  if (clusterColumns_.empty()) clusterColumns_ = columns;
  return growingTable(columns == clusterColumns_ ? "clusters.csv" : "other_clusters.csv", columns);
}

void TableExport::add(const StoredEvent& event) {
  if (event.hasClusters() && event.bz) addField(event);
  std::uint64_t withPositions = 0;
  for (const ClusterColumns& block : event.blocks) withPositions += block.count;
  // A sender of pads may name a slice without clusters by an empty block of either form.
  if (withPositions > 0 || (!event.blocks.empty() && event.padBlocks.empty())) addClusters(event);
  if (!event.padBlocks.empty()) addPadClusters(event, withPositions);
  if (event.truth) addTruth(event.number, *event.truth);
  if (event.segments) addSegments(event.number, *event.segments, event.isFrame());
  if (event.tracks) {
    addTracks(event.number, *event.tracks, event.isFrame());
    addTrackClusters(event.number, *event.tracks);
    if (event.tracks->hasBeam) addCollisions(event.number, event.tracks->collisions, event.isFrame());
  }
  if (event.summary != nullptr) addSummary(event.number, *event.summary);
}

std::vector<std::string> TableExport::finish() {
  std::vector<std::string> names;
  const auto close = [&](auto& tables) {
    for (auto& [name, writer] : tables) {
      writer.close();
      names.push_back(name);
    }
  };
  close(tables_);
  close(growingTables_);
  std::ranges::sort(names);
  return names;
}

void TableExport::addField(const StoredEvent& event) {
  GrowingTable& fields = growingTable("fields.csv", "event,bz");
  const bool hasPads = !event.padBlocks.empty();
  CsvWriter& row = fields.beginEvent(hasPads ? ",drift_velocity,continuous,frame_bins,trigger_time" : "");
  const Readout& readout = event.readout;
  row.cells(event.number, *event.bz);
  if (hasPads) row.cells(readout.driftVelocity, readout.isContinuous, readout.frameBins, readout.triggerTime);
  fields.endRow();
}

void TableExport::noteId(std::uint64_t event, std::uint64_t position, std::uint32_t id) {
  if (id != position) table("cluster_ids.csv", "event,position,cluster").cells(event, position, id).endRow();
}

void TableExport::addClusters(const StoredEvent& event) {
  std::vector<ClusterIndex> byId;
  for (std::uint32_t block = 0; block < event.blocks.size(); ++block) {
    const ClusterColumns& columns = event.blocks[block];
    for (std::uint32_t i = 0; i < columns.count; ++i) byId.push_back({columns.id[i], block, i, columns.row[i]});
  }
  std::ranges::stable_sort(byId, {}, &ClusterIndex::id);

  GrowingTable& clusters = clusterTable(kClusterColumns);
  const bool anyFlags = std::ranges::any_of(event.blocks, [](const ClusterColumns& of) { return of.flags != nullptr; });
  CsvWriter& row = clusters.beginEvent(anyFlags ? ",readout_flags" : "");
  for (std::uint64_t position = 0; const auto [id, index, i, padRow] : byId) {
    const ClusterColumns& block = event.blocks[index];
    row.cells(event.number, block.slice, padRow, block.x[i], block.y[i], block.z[i], block.charge[i]);
    if (block.flags != nullptr) row.cells(block.flags[i] & (unsigned{kReadoutEdge} | kReadoutSplit));
    if (block.flags == nullptr && anyFlags) row.cells("");
    clusters.endRow();
    noteId(event.number, position++, id);
  }
}

void TableExport::addPadClusters(const StoredEvent& event, std::uint64_t firstPosition) {
  std::vector<ClusterIndex> byId;
  byId.reserve(event.clusterCount() - firstPosition);
  for (std::uint32_t block = 0; block < event.padBlocks.size(); ++block) {
    const PadBlock& pads = event.padBlocks[block];
    forEachPadCluster(pads, [&](std::uint32_t i, std::uint32_t row) { byId.push_back({pads.idOf(i), block, i, row}); });
  }
  std::ranges::stable_sort(byId, {}, &ClusterIndex::id);

  GrowingTable& clusters = clusterTable("event,slice,row,pad,time,charge");
  const bool anyFlags = std::ranges::any_of(event.padBlocks, &PadBlock::hasFlags);
  CsvWriter& row = clusters.beginEvent(anyFlags ? ",pad_flags" : "");
  for (std::uint64_t position = firstPosition; const auto [id, index, i, padRow] : byId) {
    const PadBlock& block = event.padBlocks[index];
    const PadCluster cluster = at(block.clusters, i);
    row.cells(event.number, block.slice, padRow, cluster.pad(), cluster.time(), cluster.charge);
    if (block.hasFlags) row.cells(cluster.flags());
    if (!block.hasFlags && anyFlags) row.cells("");
    clusters.endRow();
    noteId(event.number, position++, id);
  }
}

void TableExport::addTruth(std::uint64_t event, const Truth& truth) {
  CsvWriter& origins = table("truth.csv", kTruthColumns);
  for (const ClusterOrigin& origin : truth.clusters) {
    origins.cells(event, origin.cluster, origin.particle, origin.secondParticle).endRow();
  }
  GrowingTable& particles = growingTable("particles.csv", kParticleColumns);
  const bool hasCollisions =
      std::ranges::any_of(truth.particles, [](const TrueParticle& p) { return p.collision != kUnknownCollision; });
  CsvWriter& row = particles.beginEvent(hasCollisions ? ",collision,time" : "");
  for (const TrueParticle& p : truth.particles) {
    row.cells(event, p.id, p.pdg, p.charge, p.primary, p.vertex, p.momentum);
    row.cells(p.firstSlice, p.firstRow, p.firstY, p.firstZ, p.firstMomentum);
    if (hasCollisions) row.cells(p.collision, p.time);
    particles.endRow();
  }
}

void TableExport::addSegments(std::uint64_t event, const StoredSegments& segments, bool hasTimes) {
  static const std::string header =
      fmt::format("event,segment,slice,parent{},chi2,clusters{}", helixColumns(""), covarianceColumns(""));
  GrowingTable& records = growingTable("segments.csv", header);
  CsvWriter& row = records.beginEvent(hasTimes ? ",time" : "");
  CsvWriter& lists = table("segment_clusters.csv", "event,segment,cluster");
  for (std::size_t index = 0; index < segments.records.size(); ++index) {
    const Segment& segment = segments.records[index];
    row.cells(event, index, segment.slice, segment.parent, helixCells(segment.parameters));
    row.cells(segment.chi2, segment.clusterCount, segment.parameters.covariance);
    if (hasTimes) row.cells(segment.time);
    records.endRow();
    if (segments.clusterIds.empty()) continue;
    for (const std::uint32_t id : std::span(segments.clusterIds).subspan(segment.firstCluster, segment.clusterCount)) {
      lists.cells(event, index, id).endRow();
    }
  }
}

void TableExport::addTracks(std::uint64_t event, const StoredTracks& tracks, bool hasTimes) {
  static const std::string columns =
      fmt::format("event,track{},chi2,ndf,clusters,flags,dca_xy,dca_z,de_dx{}{}{}", helixColumns(""),
                  helixColumns("last_"), covarianceColumns(""), covarianceColumns("last_"));
  static const std::string beamColumns =
      fmt::format(",px,py,pz,mass,charge_number,collision,sigma_dca_xy,sigma_dca_z{}{}", helixColumns("beam_"),
                  covarianceColumns("beam_"));
  static const std::string frameColumns = beamColumns + ",time,sigma_time,earliest_time,latest_time";
  GrowingTable& records = growingTable("tracks.csv", columns);
  CsvWriter& row = records.beginEvent(!tracks.hasBeam ? "" : hasTimes ? frameColumns : beamColumns);
  for (std::size_t index = 0; index < tracks.records.size(); ++index) {
    const Track& track = tracks.records[index];
    row.cells(event, index, helixCells(track.first), track.chi2, track.ndf, track.clusterCount, track.flags);
    row.cells(track.dcaXy, track.dcaZ, track.dEdx, helixCells(track.last));
    row.cells(track.first.covariance, track.last.covariance);
    if (tracks.hasBeam) {
      row.cells(momentumOf(track.beam, track.chargeNumber), track.mass, track.chargeNumber, track.collision);
      row.cells(std::sqrt(track.beam.covariance[0]), std::sqrt(track.beam.covariance[2]));
      row.cells(helixCells(track.beam), track.beam.covariance);
      if (hasTimes) row.cells(track.time.time, track.time.sigma, track.time.earliest, track.time.latest);
    }
    records.endRow();
  }
}

void TableExport::addTrackClusters(std::uint64_t event, const StoredTracks& tracks) {
  GrowingTable& lists = growingTable("track_clusters.csv", "event,track,cluster,used,shared,owned");
  CsvWriter& row =
      lists.beginEvent(tracks.residuals.empty() ? "" : ",residual_y,residual_z,sigma_residual_y,sigma_residual_z");
  if (tracks.clusterIds.empty()) return;
  for (std::size_t index = 0; index < tracks.records.size(); ++index) {
    const Track& track = tracks.records[index];
    for (unsigned i = track.firstCluster; i < track.firstCluster + track.clusterCount; ++i) {
      const auto has = [&](ClusterFlag flag) { return (tracks.clusterFlags[i] & flag) != 0; };
      row.cells(event, index, tracks.clusterIds[i], has(kClusterUsed), has(kClusterShared), has(kClusterOwned));
      if (!tracks.residuals.empty()) {
        const Residual& residual = tracks.residuals[i];
        row.cells(residual.y, residual.z, residual.sigmaY, residual.sigmaZ);
      }
      lists.endRow();
    }
  }
}

void TableExport::addCollisions(std::uint64_t event, const std::vector<Collision>& collisions, bool hasTimes) {
  GrowingTable& records =
      growingTable("collisions.csv",
                   "event,collision,x,y,z,sigma_x,sigma_y,sigma_z,cov_x_x,cov_y_x,cov_y_y,cov_z_x,cov_z_y,"
                   "cov_z_z,chi2,ndf,tracks");
  CsvWriter& row = records.beginEvent(hasTimes ? ",time,sigma_time" : "");
  for (std::size_t index = 0; index < collisions.size(); ++index) {
    const Collision& collision = collisions[index];
    const auto sigma = [&](int variance) { return std::sqrt(collision.covariance[variance]); };
    row.cells(event, index, collision.x, collision.y, collision.z, sigma(0), sigma(2), sigma(5));
    row.cells(collision.covariance, collision.chi2, collision.ndf, collision.trackCount);
    if (hasTimes) row.cells(collision.time, collision.sigmaTime);
    records.endRow();
  }
}

void TableExport::addSummary(std::uint64_t event, const v1::Summary& summary) {
  std::string missing;
  std::string limits;
  std::string stages;
  for (const v1::MissingBlocks& blocks : summary.missing()) addWord(missing, std::to_string(blocks.slice()));
  for (const std::string& limit : summary.exceeded_limits()) addWord(limits, limit);
  for (const v1::StageTime& stage : summary.stages()) {
    addWord(stages, fmt::format("{}={:.4f}", stage.name(), 1e3 * stage.seconds()));
  }
  CsvWriter& row = table(
      "summaries.csv",
      "event,flags,clusters,segments,tracks,failed_fits,retries,refusals,first_refusal,"
      "missing_slices,exceeded_limits,error,build,backend,settings_hash,ms,stage_ms,misplacement,first_suspicion");
  row.cells(event, summary.flags(), summary.clusters(), summary.segments(), summary.tracks(), summary.failed_fits());
  row.cells(summary.retries(), summary.refusal_count(), summary.refusals().empty() ? "" : summary.refusals(0).text());
  row.cells(missing, limits, summary.error(), summary.build(), summary.backend());
  row.cells(fmt::format("{:016x}", summary.settings_hash()), static_cast<float>(1e3 * summary.seconds()), stages);
  row.cells(summary.misplacement(), summary.suspicions().empty() ? std::string() : summary.suspicions(0)).endRow();
}

}  // namespace tpctrack
