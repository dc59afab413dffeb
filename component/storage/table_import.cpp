#include "component/storage/table_import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <stdexcept>

#include "component/storage/columns.hpp"
#include "component/storage/stated_field.hpp"
#include "component/text/csv_reader.hpp"
#include "component/text/log.hpp"
#include "component/text/progress.hpp"

namespace tpctrack {
namespace {

std::array<float, 3> readVector(CsvReader& csv, std::size_t first) {
  return {csv.real(first), csv.real(first + 1), csv.real(first + 2)};
}

void checkStatedField(CsvReader& csv, std::size_t column, float bz) {
  if (!csv.has(column) || isSameField(csv.real(column), bz)) return;
  csv.fail(column, fmt::format("the field is {} T, but --bz is {} T; both are in tesla, and one import has one field",
                               csv.real(column), bz));
}

void warnOfMissingCharge(const CsvReader& csv, std::size_t column) {
  if (!csv.inHeader(column)) logWarning("the table has no column charge, so every particle is taken for a pion");
}

/// Holds triggered events to their limits as their lines come.
template <class Table, class Row>
class EventLimits {
 public:
  EventLimits(EventSpool<Row>& spool, int slices) : spool_(spool), slices_(slices) {}

  /// Before the line's cluster joins the spool, which has `before` of its event.
  void check(const CsvReader& csv, std::uint64_t number, std::size_t before, std::size_t slice) {
    if (before < kMaxClustersPerSlice) return;
    const auto [entry, isNew] = sliceCounts_.try_emplace(number, slices_);
    std::vector<std::uint32_t>& counts = entry->second;
    if (isNew) spool_.forEach(number, [&](const Row& earlier) { ++counts[earlier.slice]; });
    if (++counts[slice] > kMaxClustersPerSlice) {
      csv.fail(Table::kSlice,
               fmt::format("the slice has more than {} clusters in event {}", kMaxClustersPerSlice, number));
    }
    if (before == kMaxClustersPerEvent) {
      csv.fail(Table::kEvent, fmt::format("event {} has more than {} clusters", number, kMaxClustersPerEvent));
    }
  }

 private:
  EventSpool<Row>& spool_;
  int slices_;
  /// Only of events with more clusters than one slice may hold.
  std::map<std::uint64_t, std::vector<std::uint32_t>> sliceCounts_;
};

}  // namespace

TableImport::ParticleKeys TableImport::readParticles(const std::string& path) {
  enum { kEvent, kId, kPdg, kCharge, kPrimary, kVx, kPx = kVx + 3, kSlice = kPx + 3, kRow, kY, kZ, kFirstPx };
  enum { kCollision = kFirstPx + 3, kTime };
  ParticleKeys keys;
  CsvReader csv(path, kParticleColumns, "collision,time");
  const bool hasTimes = csv.inHeader(kCollision) && csv.inHeader(kTime);
  if (holdsFrames_ && !hasTimes) {
    logWarning(path + " lacks the column collision or time, so tracks' times cannot be held against the truth");
  }
  while (csv.next()) {
    const std::uint64_t number = csv.unsignedInteger(kEvent);
    TrueParticle particle{csv.integer(kId, 0, INT64_MAX),
                          static_cast<int>(csv.integer(kPdg, INT32_MIN, INT32_MAX)),
                          static_cast<int>(csv.integer(kCharge, -200, 200)),
                          csv.boolean(kPrimary),
                          readVector(csv, kVx),
                          readVector(csv, kPx),
                          static_cast<int>(csv.integer(kSlice, -1, detector_.sliceCount() - 1)),
                          static_cast<int>(csv.integer(kRow, -1, std::ssize(detector_.rows) - 1)),
                          csv.real(kY),
                          csv.real(kZ),
                          readVector(csv, kFirstPx)};
    if (hasTimes && (csv.has(kCollision) || csv.has(kTime))) {
      particle.collision = static_cast<int>(csv.integer(kCollision, kUnknownCollision, INT32_MAX));
      particle.time = csv.real(kTime);
    }
    if (!keys.emplace(number, particle.id).second) {
      csv.fail(kId, fmt::format("event {} has particle {} twice", number, particle.id));
    }
    particles_.add(number, particle);
  }
  return keys;
}

std::set<std::uint64_t> TableImport::numbers() const {
  std::set<std::uint64_t> all;
  for (const auto& some : {clusters_.numbers(), pads_.numbers(), particles_.numbers()})
    all.insert(some.begin(), some.end());
  return all;
}

std::vector<SliceClusters> TableImport::slices(std::uint64_t number) {
  std::vector<SliceClusters> slices(detector_.sliceCount());
  std::uint32_t id = 0;
  const std::vector<TableCluster> clusters = clusters_.rows(number);
  const bool flagged = std::ranges::any_of(clusters, &TableCluster::hasFlags);
  for (const TableCluster& cluster : clusters) {
    slices[cluster.slice].add({id++, cluster.row, cluster.x, cluster.y, cluster.z, cluster.charge});
    if (flagged) slices[cluster.slice].flags.push_back(cluster.flags);
  }
  return slices;
}

void TableImport::readClusters(const std::string& path, float bz, bool global) {
  using enum ClusterTable::Column;
  EventLimits<ClusterTable, TableCluster> limits(clusters_, detector_.sliceCount());
  std::uint64_t events = 0;
  Progress progress("read");
  ClusterTable table(path, detector_, global);
  for (CsvReader& csv = table.csv(); csv.next();) {
    const std::uint64_t number = csv.unsignedInteger(kEvent);
    const TableCluster cluster = table.cluster();
    checkStatedField(csv, kBz, bz);
    const std::size_t before = clusters_.count(number);
    if (before == 0) progress.show(events++, std::nullopt);
    limits.check(csv, number, before, cluster.slice);
    clusters_.add(number, cluster);
  }
  progress.clear();
  table.warn();
  warnOfMissingCharge(table.csv(), kCharge);
}

void TableImport::readPads(const std::string& path, float bz, const Readout& readout) {
  using enum PadTable::Column;
  holdsFrames_ = readout.isContinuous;
  EventLimits<PadTable, TablePad> limits(pads_, detector_.sliceCount());
  std::uint64_t events = 0;
  Progress progress("read");
  PadTable table(path, detector_, readout);
  CsvReader& csv = table.csv();
  while (csv.next()) {
    const std::uint64_t number = csv.unsignedInteger(kEvent);
    const std::size_t before = pads_.count(number);
    const TablePad cluster = table.cluster(static_cast<std::uint32_t>(before));
    checkStatedField(csv, kBz, bz);
    if (before == 0) progress.show(events++, std::nullopt);
    if (!holdsFrames_) limits.check(csv, number, before, cluster.slice);
    if (before == kMaxClustersPerFrame) {
      csv.fail(kEvent, fmt::format("frame {} has more than {} clusters", number, kMaxClustersPerFrame));
    }
    pads_.add(number, cluster);
  }
  progress.clear();
  warnOfMissingCharge(csv, kCharge);

  hasIdColumn_ = csv.inHeader(kId);
  if (!hasIdColumn_) return;
  for (const std::uint64_t number : pads_.numbers()) {
    const std::vector<std::uint32_t> ids = sortedPadIds(number);
    if (const auto twice = std::ranges::adjacent_find(ids); twice != ids.end()) {
      throw std::runtime_error(fmt::format("{}: column id: event {} has id {} twice", csv.name(), number, *twice));
    }
  }
}

std::vector<std::uint32_t> TableImport::sortedPadIds(std::uint64_t number) {
  std::vector<std::uint32_t> ids;
  ids.reserve(pads_.count(number));
  pads_.forEach(number, [&](const TablePad& line) { ids.push_back(line.id); });
  std::ranges::sort(ids);
  return ids;
}

PadEvent TableImport::pads(std::uint64_t number) {
  PadEvent event{.rowsPerSlice = static_cast<std::uint32_t>(detector_.rows.size())};
  const auto rowOf = [&](const TablePad& line) { return line.slice * event.rowsPerSlice + line.row; };
  event.rowCounts.resize(detector_.sliceCount() * detector_.rows.size());
  pads_.forEach(number, [&](const TablePad& line) {
    ++event.rowCounts[rowOf(line)];
    event.hasFlags |= line.hasFlags;
  });

  std::vector<std::uint32_t> nextInRow(event.rowCounts.size());
  std::exclusive_scan(event.rowCounts.begin(), event.rowCounts.end(), nextInRow.begin(), 0U);
  event.clusters.resize(pads_.count(number));
  event.ids.resize(event.clusters.size());
  pads_.forEach(number, [&](const TablePad& line) {
    const std::uint32_t index = nextInRow[rowOf(line)]++;
    event.clusters[index] = line.cluster;
    event.ids[index] = line.id;
  });
  event.sortByTime();
  return event;
}

void TableImport::readTruth(const std::string& truthPath, const std::string& particlesPath) {
  enum { kEvent, kCluster, kParticle, kSecondParticle };
  const ParticleKeys particles = readParticles(particlesPath);
  std::map<std::uint64_t, std::vector<bool>> named;
  std::map<std::uint64_t, std::vector<std::uint32_t>> givenIds;
  for (CsvReader csv(truthPath, kTruthColumns); csv.next();) {
    const std::uint64_t number = csv.unsignedInteger(kEvent);
    const auto count = static_cast<std::int64_t>(clusters_.count(number) + pads_.count(number));
    if (count == 0) csv.fail(kEvent, fmt::format("event {} has no clusters", number));
    const auto readParticle = [&](std::size_t column) {
      const std::int64_t id = csv.integer(column, kNoParticle, INT64_MAX);
      if (id != kNoParticle && !particles.contains({number, id})) {
        csv.fail(column, fmt::format("{} has no particle {} in event {}", particlesPath, id, number));
      }
      return id;
    };
    const auto cluster = static_cast<std::uint32_t>(csv.integer(kCluster, 0, hasIdColumn_ ? UINT32_MAX : count - 1));
    std::size_t rank = cluster;
    if (hasIdColumn_) {
      std::vector<std::uint32_t>& ids = givenIds[number];
      if (ids.empty()) ids = sortedPadIds(number);
      rank = std::ranges::lower_bound(ids, cluster) - ids.begin();
      if (rank == ids.size() || ids[rank] != cluster) {
        csv.fail(kCluster, fmt::format("event {} has no cluster with id {}", number, cluster));
      }
    }
    std::vector<bool>& seen = named.try_emplace(number, count).first->second;
    if (seen[rank]) csv.fail(kCluster, fmt::format("event {} has cluster {} twice", number, cluster));
    seen[rank] = true;
    origins_.add(number, {cluster, readParticle(kParticle), readParticle(kSecondParticle)});
  }
}

}  // namespace tpctrack
