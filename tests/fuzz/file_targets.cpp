// The readers of files, each with what the commands go on to do with what it has read.
#include <algorithm>
#include <fstream>

#include "component/pages/event_json.hpp"
#include "component/storage/event_reader.hpp"
#include "component/storage/o2_dump.hpp"
#include "component/storage/table_export.hpp"
#include "component/storage/table_import.hpp"
#include "component/validation/qa.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tpctrack::fuzz {
namespace {

const Config& defaults() {
  static const Config config = loadConfig();
  return config;
}

std::filesystem::path emptyFolder() {
  std::filesystem::path folder = scratch() / "files";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  return folder;
}

std::string write(const std::filesystem::path& path, std::string_view bytes) {
  require((std::ofstream(path, std::ios::binary) << bytes << std::flush).good(), "the scratch folder takes files");
  return path;
}

/// Bad input is refused with one of these two. Any other exception, such as std::out_of_range, names no cause.
template <class Action>
bool accepted(Action action) {
  try {
    action();
    return true;
  } catch (const std::runtime_error&) {
  } catch (const std::invalid_argument&) {
  }
  return false;
}

void requireTrackable(std::span<const ClusterColumns> blocks) {
  for (const ClusterColumns& block : blocks) {
    require(!findFault(block, defaults().detector), "the tracker takes the clusters that an importer took");
  }
}

void requireTrackable(std::span<const PadBlock> blocks, const Readout& readout) {
  require(!findFault(readout, defaults().detector), "the tracker takes the readout that an importer gave");
  for (const PadBlock& block : blocks) {
    require(!findFault(block, defaults().detector, readout), "the tracker takes the pads that an importer took");
  }
}

constexpr float kDriftVelocity = 0.5F;

void importPads(const std::string& path, const Readout& readout) {
  TableImport tables(defaults().detector);
  if (!accepted([&] { tables.readPads(path, 0.5F, readout); })) return;
  for (const std::uint64_t number : tables.numbers()) {
    const PadEvent event = tables.pads(number);
    requireTrackable(event.blocks(), event.withLength(readout));
  }
}

}  // namespace

void recordingFile(std::string_view input) {
  const std::filesystem::path folder = emptyFolder();
  const std::string path = write(folder / "input.tpc", input);
  accepted([&] {
    TableExport tables(folder);
    Qa qa(defaults().detector);
    for (EventReader reader(path); const std::optional<StoredEvent> event = reader.next();) {
      tables.add(*event);
      require(!eventJson(*event, 1, defaults().detector).text().empty(), "the display draws it");
      if (!event->bz || !event->truth || !event->tracks || event->tracks->clusterIds.empty()) continue;
      const StoredTracks& tracks = *event->tracks;
      qa.add({*event->bz, event->blocks, *event->truth, tracks.records, tracks.clusterIds, tracks.clusterFlags,
              tracks.hasBeam, tracks.collisions, event->padBlocks, event->readout});
    }
    tables.finish();
    require(!qa.overall().empty(), "qa gives figures");
  });
  // This also parses the configuration that the recording holds.
  accepted([&] { exportO2Dump(path, std::nullopt, folder / "o2"); });
}

void csv(std::string_view input) {
  const std::filesystem::path folder = emptyFolder();
  const auto nextTable = [&](const char* name) {
    const std::string_view table = input.substr(0, input.find('\f'));
    input.remove_prefix(std::min(table.size() + 1, input.size()));
    return write(folder / name, table);
  };
  TableImport tables(defaults().detector);
  const std::string clustersPath = nextTable("clusters.csv");
  for (const bool isContinuous : {false, true}) importPads(clustersPath, {kDriftVelocity, isContinuous});
  if (!accepted([&] { tables.readClusters(clustersPath, 0.5F); })) return;
  if (!input.empty()) {
    const std::string truth = nextTable("truth.csv");
    if (!accepted([&] { tables.readTruth(truth, nextTable("particles.csv")); })) return;
  }
  for (const std::uint64_t number : tables.numbers()) {
    const std::vector<SliceClusters> slices = tables.slices(number);
    requireTrackable(toBlocks(slices));
    std::size_t clusters = 0;
    for (const SliceClusters& slice : slices) clusters += slice.id.size();
    for (const ClusterOrigin& origin : tables.truth(number).clusters) {
      require(origin.cluster < clusters, "the truth names clusters that exist");
    }
  }
}

void o2Dump(std::string_view input) {
  const std::filesystem::path folder = emptyFolder();
  const std::string_view settings = input.substr(0, 32);
  write(folder / "settings.dump", settings);
  write(folder / "event.0.dump", input.substr(settings.size()));
  const std::string output = folder / "events.tpc";
  if (!accepted([&] { importO2Dump(folder, std::nullopt, defaults(), output, Readout{kDriftVelocity}); })) {
    return require(!std::filesystem::exists(output), "a faulty folder leaves no recording");
  }
  const StoredEvent event = EventReader(output).next().value();
  requireTrackable(event.blocks);
  if (!event.padBlocks.empty()) requireTrackable(event.padBlocks, event.readout);
  require(std::abs(event.bz.value()) <= kMaxField, "the tracker takes the field that the importer took");

  const std::string exported = folder / "again";
  exportO2Dump(output, std::nullopt, exported);
  importO2Dump(exported, std::nullopt, defaults(), folder / "again.tpc", Readout{kDriftVelocity});
  require(EventReader(folder / "again.tpc").next().value().clusterCount() == event.clusterCount(),
          "every cluster comes back from an export");
  const std::size_t recordBytes = event.padBlocks.empty() ? 24 : 12;
  require(event.clusterCount() * recordBytes <= input.size(), "no cluster is made up");
}

}  // namespace tpctrack::fuzz
