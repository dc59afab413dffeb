#include "component/storage/o2_event_file.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "component/storage/o2_bytes.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/validation/pad_flags.hpp"
#include "tracker/records/column.hpp"

namespace tpctrack::o2dump {
namespace {

constexpr std::array<char, 4> kMagic{'C', 'A', 'v', '1'};
constexpr std::array<Geometry, 2> kGeometries{{{1, 159, "alice-run2"}, {2, 152, "alice-run3"}}};
constexpr std::uint32_t kClusterBlock = 0;
constexpr std::uint32_t kNativeBlock = 10;
/// O2 has some twenty types, so a higher number is damage.
constexpr std::uint32_t kHighestBlockType = 63;

/// Its flags are PadFlag bits, of which only those for split and edge clusters are kept.
struct ClusterRecord {
  std::uint32_t id;
  std::int16_t row;
  std::uint16_t flags;
  float x;
  float y;
  float z;
  float charge;
};

struct NativeRecord {
  std::uint32_t timeAndFlags;
  std::uint16_t padSteps;
  std::array<std::uint8_t, 2> widths;
  std::uint16_t peakCharge;
  std::uint16_t charge;
};

static_assert(sizeof(ClusterRecord) == 24 && sizeof(NativeRecord) == 12);

/// A block that a tracker does not need: lists that are each a count and that many records.
struct SkippedBlock {
  std::uint32_t type;
  std::string_view name;
  int lists;
  bool hasLongCounts;
  std::size_t recordBytes;
  /// An event that has it and no clusters that can be read is not an empty one.
  bool holdsClusters;
};

constexpr std::array<SkippedBlock, 5> kSkippedBlocks{{{3, "the clusters' true particles", 1, false, 24, false},
                                                      {9, "raw clusters", kSlices, false, 24, true},
                                                      {12, "compressed clusters", 1, true, 1, true},
                                                      {15, "the native clusters' true particles", 1, true, 1, false},
                                                      {19, "the time frame's orbits", 1, false, 32, false}}};

void skipBlock(Input& input, const SkippedBlock& block) {
  const std::string what = fmt::format("block type {}, {}", block.type, block.name);
  for (int list = 0; list < block.lists; ++list) {
    input.skip(block.hasLongCounts ? input.read<std::uint64_t>(what) : input.read<std::uint32_t>(what),
               block.recordBytes, what);
  }
}

std::vector<SliceClusters> readClusterBlock(Input& input) {
  std::vector<SliceClusters> slices(kSlices);
  std::uint64_t total = 0;
  bool anyFlag = false;
  for (int slice = 0; slice < kSlices; ++slice) {
    const auto count = input.read<std::uint32_t>(fmt::format("the count of slice {}", slice));
    if (count > kMaxClustersPerSlice) {
      input.fail(fmt::format("slice {} claims {} clusters, past the limit of {}", slice, count, kMaxClustersPerSlice));
    }
    total += count;
    if (total > kMaxClustersPerEvent) input.fail(fmt::format("the event has over {} clusters", kMaxClustersPerEvent));
    for (const auto& from : input.readMany<ClusterRecord>(count, fmt::format("slice {}'s {} clusters", slice, count))) {
      if (from.row < 0) input.fail(fmt::format("slice {}, cluster {}: row {} is negative", slice, from.id, from.row));
      slices[slice].add({from.id, static_cast<std::uint32_t>(from.row), from.x, from.y, from.z, from.charge});
      slices[slice].flags.push_back(readoutFlagsOf(from.flags));
      anyFlag = anyFlag || from.flags != 0;
    }
  }
  if (anyFlag) return slices;
  for (SliceClusters& slice : slices) slice.flags.clear();
  return slices;
}

PadEvent readNativeBlock(Input& input, const Geometry& geometry) {
  const auto count = input.read<std::uint32_t>("the count of native clusters");
  if (count > kMaxClustersPerFrame) {
    input.fail(fmt::format("it claims {} native clusters, past the limit of {}", count, kMaxClustersPerFrame));
  }
  const std::string what = fmt::format("its {} native clusters", count);
  input.expect(count, sizeof(NativeRecord), what);
  PadEvent event{.rowsPerSlice = static_cast<std::uint32_t>(geometry.rows)};
  event.clusters.reserve(count);
  constexpr std::size_t kRecordsAtOnce = 1U << 16U;
  while (event.clusters.size() < count) {
    for (const auto& from :
         input.readMany<NativeRecord>(std::min(kRecordsAtOnce, count - event.clusters.size()), what)) {
      event.clusters.push_back({from.timeAndFlags, from.padSteps, from.charge});
      event.hasFlags |= event.clusters.back().flags() != 0;
    }
  }
  event.rowCounts = input.readMany<std::uint32_t>(kSlices * geometry.rows, "the rows' counts of native clusters");
  if (const auto sum = std::accumulate(event.rowCounts.begin(), event.rowCounts.end(), std::uint64_t{0});
      sum != count) {
    input.fail(fmt::format("it has {} native clusters, but its rows' counts add up to {}", count, sum));
  }
  return event;
}

std::string fileHeader(const Geometry& geometry) {
  std::string bytes;
  append(bytes, &kMagic);
  append(bytes, &geometry.code);
  return bytes;
}

NativeRecord toNative(const PadCluster& cluster, bool hasFlags) {
  // The peak is not known. The total bounds it, as does O2's ADC of 10 bits, and a real cluster's is never 0.
  constexpr std::uint16_t kHighestPeak = 1023;
  return {hasFlags ? cluster.timeAndFlags : cluster.timeSteps(),
          cluster.padSteps,
          {},
          std::clamp<std::uint16_t>(cluster.charge, 1, kHighestPeak),
          cluster.charge};
}

}  // namespace

std::optional<Geometry> findGeometry(const Detector& detector) {
  const auto found = std::ranges::find(kGeometries, detector.rows.size(), &Geometry::rows);
  if (found == kGeometries.end() || detector.sliceCount() != kSlices) return std::nullopt;
  return *found;
}

DumpEvent readEvent(const std::filesystem::path& path) {
  Input input(path);
  if (input.read<std::array<char, 4>>("the header") != kMagic) input.fail("no O2 event: it does not start with CAv1");
  const auto code = input.read<std::uint32_t>("the header");
  const auto geometry = std::ranges::find(kGeometries, code, &Geometry::code);
  if (geometry == kGeometries.end()) input.fail(fmt::format("geometry {} is neither 1 (Run 2) nor 2 (Run 3)", code));

  DumpEvent event{*geometry};
  const SkippedBlock* otherClusters = nullptr;
  // An event without clusters may have no block. Those of clusters come before all others that cannot be skipped.
  while (input.bytesLeft() > 0) {
    const std::uint64_t start = input.offset();
    const auto type = input.read<std::uint32_t>("a block's type");
    if ((type == kClusterBlock && event.slices) || (type == kNativeBlock && event.pads)) {
      input.fail(fmt::format("a second block of clusters starts at byte {}", start));
    }
    const auto* const skipped = std::ranges::find(kSkippedBlocks, type, &SkippedBlock::type);
    const bool hasClusters = event.slices || event.pads;
    if (type == kClusterBlock) {
      event.slices = readClusterBlock(input);
    } else if (type == kNativeBlock) {
      event.pads = readNativeBlock(input, *geometry);
    } else if (skipped != kSkippedBlocks.end()) {
      skipBlock(input, *skipped);
      if (skipped->holdsClusters) otherClusters = skipped;
    } else if (hasClusters && type <= kHighestBlockType) {
      event.unread = fmt::format(
          "its clusters were read, but not the {} bytes from byte {} on, since the length of block "
          "type {} is not known",
          input.bytesLeft() + sizeof type, start, type);
      break;
    } else {
      input.fail(
          fmt::format("block type {}, at byte {}, is not understood; clusters must be of type {}, as x, y and z, "
                      "or of type {}, native",
                      type, start, kClusterBlock, kNativeBlock));
    }
  }
  if (otherClusters != nullptr && !event.slices && !event.pads) {
    input.fail(
        fmt::format("it has only {}, of type {}; clusters must be of type {}, as x, y and z, or of type {}, native",
                    otherClusters->name, otherClusters->type, kClusterBlock, kNativeBlock));
  }
  return event;
}

void writeEvent(const std::filesystem::path& path, const Geometry& geometry, std::span<const ClusterColumns> blocks) {
  std::array<std::vector<ClusterRecord>, kSlices> slices;
  for (const ClusterColumns& from : blocks) {
    for (std::uint32_t i = 0; i < from.count; ++i) {
      const auto flags = static_cast<std::uint16_t>(padFlagsOf(from.flags == nullptr ? 0 : from.flags[i]));
      slices.at(from.slice)
          .push_back({from.id[i], static_cast<std::int16_t>(from.row[i]), flags, from.x[i], from.y[i], from.z[i],
                      from.charge[i]});
    }
  }
  std::string bytes = fileHeader(geometry);
  append(bytes, &kClusterBlock);
  for (std::vector<ClusterRecord>& records : slices) {
    // O2's own files have a slice's clusters by rising row.
    std::ranges::stable_sort(records, {}, &ClusterRecord::row);
    const auto count = static_cast<std::uint32_t>(records.size());
    append(bytes, &count);
    append(bytes, records.data(), count);
  }
  writeWholeFile(path, bytes);
}

void writeEvent(const std::filesystem::path& path, const Geometry& geometry, std::span<const PadBlock> blocks) {
  std::uint32_t total = 0;
  for (const PadBlock& block : blocks) total += block.count;
  std::string bytes = fileHeader(geometry);
  // O2 takes an empty block for none, and would then misread the rows' counts.
  if (total == 0) return writeWholeFile(path, bytes);
  append(bytes, &kNativeBlock);
  append(bytes, &total);
  checkHoldsNoRecording(path);
  OutputFile file(path);
  file.write(bytes);

  std::vector<std::uint32_t> rowCounts;
  for (std::uint32_t slice = 0; slice < kSlices; ++slice) {
    std::vector<std::string> rows(geometry.rows);
    for (const PadBlock& block : blocks) {
      if (block.slice != slice) continue;
      for (std::uint32_t row = 0, i = 0; row < block.rows; ++row) {
        for (const std::uint32_t end = i + at(block.rowCounts, row); i < end; ++i) {
          const NativeRecord record = toNative(at(block.clusters, i), block.hasFlags);
          append(rows[row], &record);
        }
      }
    }
    for (const std::string& row : rows) {
      file.write(row);
      rowCounts.push_back(static_cast<std::uint32_t>(row.size() / sizeof(NativeRecord)));
    }
  }
  bytes.clear();
  append(bytes, rowCounts.data(), rowCounts.size());
  file.write(bytes);
  file.close();
}

}  // namespace tpctrack::o2dump
