#include "component/tables/table_import.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <stdexcept>

#include "component/csv/csv_reader.hpp"
#include "component/log/log.hpp"
#include "component/tables/columns.hpp"

namespace tpctrack {
namespace {

/// cm. Distortion corrections move a cluster about 1 cm off its row.
constexpr float kFarFromRow = 5;

/// (event, particle)
using ParticleKeys = std::set<std::pair<std::uint64_t, std::int64_t>>;

std::array<float, 3> readVector(CsvReader& csv, std::size_t first) {
  return {csv.real(first), csv.real(first + 1), csv.real(first + 2)};
}

ParticleKeys importParticles(const std::string& path, const Detector& detector, ImportedEvents& events) {
  enum { kEvent, kId, kPdg, kCharge, kPrimary, kVx, kPx = kVx + 3, kSlice = kPx + 3, kRow, kY, kZ, kFirstPx };
  ParticleKeys keys;
  for (CsvReader csv(path, kParticleColumns); csv.next();) {
    const std::uint64_t number = csv.unsignedInteger(kEvent);
    const TrueParticle particle{csv.integer(kId, 0, INT64_MAX),
                                static_cast<int>(csv.integer(kPdg, INT32_MIN, INT32_MAX)),
                                static_cast<int>(csv.integer(kCharge, -200, 200)),
                                csv.boolean(kPrimary),
                                readVector(csv, kVx),
                                readVector(csv, kPx),
                                static_cast<int>(csv.integer(kSlice, -1, detector.sliceCount() - 1)),
                                static_cast<int>(csv.integer(kRow, -1, std::ssize(detector.rows) - 1)),
                                csv.real(kY),
                                csv.real(kZ),
                                readVector(csv, kFirstPx)};
    if (!keys.emplace(number, particle.id).second) {
      csv.fail(kId, fmt::format("event {} has particle {} twice", number, particle.id));
    }
    events[number].truth.particles.push_back(particle);
  }
  return keys;
}

}  // namespace

std::vector<SliceClusters> ImportedEvent::bySlice(int sliceCount) const {
  std::vector<SliceClusters> slices(sliceCount);
  std::uint32_t id = 0;
  for (const ImportedCluster& cluster : clusters) {
    slices[cluster.slice].add({id++, cluster.row, cluster.x, cluster.y, cluster.z, cluster.charge});
  }
  return slices;
}

ImportedEvents importClusters(const std::string& path, const Detector& detector) {
  enum { kEvent, kSlice, kRow, kX, kY, kZ, kCharge };
  ImportedEvents events;
  // Only an event with more clusters than one slice may hold needs counts by slice.
  std::map<std::uint64_t, std::vector<std::uint32_t>> sliceCounts;
  std::uint64_t farFromRow = 0;
  auto current = events.end();
  for (CsvReader csv(path, kClusterColumns); csv.next();) {
    const std::uint64_t number = csv.unsignedInteger(kEvent);
    if (current == events.end() || current->first != number) current = events.try_emplace(number).first;
    std::vector<ImportedCluster>& clusters = current->second.clusters;
    const ImportedCluster cluster{static_cast<std::uint16_t>(csv.integer(kSlice, 0, detector.sliceCount() - 1)),
                                  static_cast<std::uint16_t>(csv.integer(kRow, 0, std::ssize(detector.rows) - 1)),
                                  csv.real(kX, -kMaxCoordinate, kMaxCoordinate),
                                  csv.real(kY, -kMaxCoordinate, kMaxCoordinate),
                                  csv.real(kZ, -kMaxCoordinate, kMaxCoordinate),
                                  csv.real(kCharge, 0)};
    if (clusters.size() >= kMaxClustersPerSlice) {
      const auto [counts, isNew] = sliceCounts.try_emplace(number, detector.sliceCount());
      for (std::size_t i = 0; isNew && i < clusters.size(); ++i) ++counts->second[clusters[i].slice];
      if (++counts->second[cluster.slice] > kMaxClustersPerSlice) {
        csv.fail(kSlice, fmt::format("the slice has more than {} clusters in event {}", kMaxClustersPerSlice, number));
      }
      if (clusters.size() == kMaxClustersPerEvent) {
        csv.fail(kEvent, fmt::format("event {} has more than {} clusters", number, kMaxClustersPerEvent));
      }
    }
    clusters.push_back(cluster);
    if (std::abs(cluster.x - detector.rows[cluster.row].x) > kFarFromRow) ++farFromRow;
  }
  if (farFromRow > 0) {
    logWarning(
        fmt::format("{} clusters lie over {} cm from their row of {}: x must be in cm in the slice's frame, and "
                    "--config must name the right detector",
                    farFromRow, kFarFromRow, detector.name));
  }
  return events;
}

void importTruth(const std::string& truthPath, const std::string& particlesPath, const Detector& detector,
                 ImportedEvents& events) {
  enum { kEvent, kCluster, kParticle, kSecondParticle };
  const ParticleKeys particles = importParticles(particlesPath, detector, events);
  std::map<std::uint64_t, std::vector<bool>> named;
  for (CsvReader csv(truthPath, kTruthColumns); csv.next();) {
    const std::uint64_t number = csv.unsignedInteger(kEvent);
    const auto event = events.find(number);
    if (event == events.end() || event->second.clusters.empty()) {
      csv.fail(kEvent, fmt::format("event {} has no clusters", number));
    }
    const auto readParticle = [&](std::size_t column) {
      const std::int64_t id = csv.integer(column, kNoParticle, INT64_MAX);
      if (id != kNoParticle && !particles.contains({number, id})) {
        csv.fail(column, fmt::format("{} has no particle {} in event {}", particlesPath, id, number));
      }
      return id;
    };
    const std::int64_t count = std::ssize(event->second.clusters);
    const auto cluster = static_cast<std::uint32_t>(csv.integer(kCluster, 0, count - 1));
    std::vector<bool>& seen = named.try_emplace(number, count).first->second;
    if (seen[cluster]) csv.fail(kCluster, fmt::format("event {} has cluster {} twice", number, cluster));
    seen[cluster] = true;
    event->second.truth.clusters.push_back({cluster, readParticle(kParticle), readParticle(kSecondParticle)});
  }
}

}  // namespace tpctrack
