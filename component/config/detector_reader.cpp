#include "component/config/detector_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <system_error>
#include <utility>

#include "component/config/built_in_files.hpp"
#include "component/config/distortion_file.hpp"
#include "component/config/field_map_file.hpp"
#include "component/config/packed_floats.hpp"
#include "component/config/schema.hpp"
#include "component/protocol/distortion_fit.hpp"
#include "component/protocol/distortion_values.hpp"

namespace tpctrack {
namespace {

using Need = TomlSchema::Need;

constexpr int kEverySlice = -1;
/// Of two rows' mean pad length: published radii and lengths are rounded.
constexpr float kOverlapTolerance = 0.05F;

std::string elementPath(const std::string& array, std::size_t index) {
  return array + "[" + std::to_string(index) + "]";
}

std::vector<int> readIntegers(const TomlValue& array) {
  std::vector<int> numbers;
  for (const TomlValue& element : array.elements()) element.readInto({"", &numbers.emplace_back(), 0});
  return numbers;
}

TomlSchema::Reader into(std::span<float> numbers) {
  return [numbers](const TomlValue& value) { value.readInto(numbers); };
}

/// One number for all of a region's rows, or one for each.
std::vector<float> readPerRow(const TomlValue& value, std::size_t rows) {
  std::vector<float> numbers(rows);
  if (value.node.is_array()) {
    value.readInto(std::span(numbers));
  } else {
    float each = 0;
    value.readInto({"", &each});
    std::ranges::fill(numbers, each);
  }
  return numbers;
}

Region readRegion(const TomlValue& table) {
  Region region;
  std::optional<TomlValue> width;
  std::optional<TomlValue> angle;
  TomlSchema schema;
  schema.add("", Need::kRequired, {{"first_x", &region.firstX}, {"pad_length", &region.padLength}});
  schema.add("", Need::kOptional, {{"row_pitch", &region.rowPitch, 0.01F, 100}});
  schema.add("pad_width", Need::kOptional, [&](const TomlValue& value) { width.emplace(value); });
  schema.add("pad_angle", Need::kOptional, [&](const TomlValue& value) { angle.emplace(value); });
  schema.add("pads", Need::kRequired, [&](const TomlValue& value) { region.pads = readIntegers(value); });
  schema.add("resolution_y", Need::kRequired, into(region.resolutionY));
  schema.add("resolution_z", Need::kRequired, into(region.resolutionZ));
  schema.read(table);
  if (region.rowPitch == 0) region.rowPitch = region.padLength;
  if (width && angle) angle->fail("stands beside pad_width; give one of them");
  if (width)
    region.padWidths = readPerRow(*width, region.pads.size());
  else if (angle)
    region.padWidths = readPerRow(*angle, region.pads.size());
  else
    table.fail("lacks the key pad_width, or pad_angle");
  for (std::size_t i = 0; angle && i < region.pads.size(); ++i) {
    region.padWidths[i] *= rowX(region, i) * std::numbers::pi_v<float> / 180;
  }
  return region;
}

void readRows(const TomlValue& array, DetectorDraft& draft) {
  draft.rowPaths.clear();
  std::vector<Region> regions;
  for (const TomlValue& table : array.elements()) {
    const Region& region = regions.emplace_back(readRegion(table));
    draft.rowPaths.insert(draft.rowPaths.end(), region.pads.size(), elementPath(array.key, regions.size() - 1));
  }
  draft.detector.rows = toRows(regions);
}

RowShape readRowShape(const TomlValue& value) {
  std::string word;
  value.readInto({.key = "", .value = &word, .choices = {kRowShapeWords.begin(), kRowShapeWords.end()}});
  return static_cast<RowShape>(std::ranges::find(kRowShapeWords, word) - kRowShapeWords.begin());
}

std::vector<Cylinder> readCylinders(const TomlValue& array) {
  std::vector<Cylinder> cylinders;
  for (const TomlValue& table : array.elements()) {
    TomlSchema schema;
    schema.add("", Need::kRequired, cylinderFields(cylinders.emplace_back()));
    schema.read(table);
  }
  return cylinders;
}

TomlSchema::Reader unpackInto(std::vector<float>& numbers) {
  return [&numbers](const TomlValue& value) {
    std::string text;
    value.readInto({"", &text});
    std::optional<std::vector<float>> unpacked = unpackFloats(text);
    if (!unpacked) value.fail("is not base64");
    numbers = std::move(*unpacked);
  };
}

/// Seen from the file that names it. Nothing for an empty name.
std::optional<std::filesystem::path> readFileName(const TomlValue& value) {
  std::string name;
  value.readInto({"", &name});
  if (name.empty()) return std::nullopt;
  const toml::source_path_ptr& source = value.node.source().path;
  return std::filesystem::path(source ? *source : "").parent_path() / name;
}

/// The name of a file; or the map itself, as toToml writes it.
void readFieldMapKey(const TomlValue& value, DetectorDraft& draft) {
  FieldMap& map = draft.detector.fieldMap = {};
  draft.fieldMapFile.reset();
  if (!value.node.is_table()) {
    draft.fieldMapFile = readFileName(value);
    return;
  }
  TomlSchema schema;
  schema.add("", Need::kRequired, gridFields(map));
  schema.add("br", Need::kRequired, unpackInto(map.br));
  schema.add("bz", Need::kRequired, unpackInto(map.bz));
  schema.read(value);
  if (map.empty() || map.bz.size() > kMaxFieldMapPoints) {
    value.fail(fmt::format("has {} points, outside 4 to {}", map.bz.size(), kMaxFieldMapPoints));
  }
}

/// The name of a file; or the hash of a recording's map, as toToml writes it.
void readDistortionsKey(const TomlValue& value, DetectorDraft& draft) {
  std::shared_ptr<const DistortionMap>& map = draft.detector.distortions;
  draft.distortionFile.reset();
  draft.unknownDistortions = nullptr;
  if (!value.node.is_table()) {
    map.reset();
    draft.distortionFile = readFileName(value);
    return;
  }
  std::string hash;
  TomlSchema schema;
  schema.add("", Need::kRequired, {{"hash", &hash}});
  schema.read(value);
  if (!map || hash != fmt::format("{:016x}", distortionHash(*map))) draft.unknownDistortions = &value.node;
}

std::vector<DeadRows> readDeadRows(const TomlValue& array) {
  std::vector<DeadRows> result;
  for (const TomlValue& table : array.elements()) {
    DeadRows& dead = result.emplace_back(DeadRows{kEverySlice, 0, 0});
    TomlSchema schema;
    schema.add("", Need::kOptional, {{"slice", &dead.slice, 0, 2 * kMaxSlicesPerSide - 1}});
    schema.add("", Need::kRequired,
               {{"first", &dead.firstRow, 0, kMaxRows - 1}, {"last", &dead.lastRow, 0, kMaxRows - 1}});
    schema.read(table);
  }
  return result;
}

TomlSchema detectorSchema(DetectorDraft& draft, Need geometry) {
  Conditions& conditions = draft.detector.conditions;
  TomlSchema schema;
  schema.add("detector", geometry, detectorFields(draft.detector));
  schema.add("detector", Need::kOptional, optionalDetectorFields(draft.detector));
  schema.add("detector.row_shape", Need::kOptional,
             [&](const TomlValue& value) { draft.detector.rowShape = readRowShape(value); });
  schema.add("detector.cylinders", Need::kOptional,
             [&](const TomlValue& value) { draft.detector.cylinders = readCylinders(value); });
  schema.add("detector.field_map", Need::kOptional, [&](const TomlValue& value) { readFieldMapKey(value, draft); });
  schema.add("detector.regions", geometry, [&](const TomlValue& value) { readRows(value, draft); });
  schema.add("conditions.dead_slices", Need::kOptional,
             [&](const TomlValue& value) { draft.deadSlices = readIntegers(value); });
  schema.add("conditions.dead_rows", Need::kOptional,
             [&](const TomlValue& value) { draft.deadRows = readDeadRows(value); });
  schema.add("conditions.drift_scale", Need::kOptional, into(conditions.driftScale));
  schema.add("conditions.z_offset", Need::kOptional, into(conditions.zOffset));
  schema.add("conditions.beam", Need::kOptional, into(conditions.beam));
  schema.add("conditions.distortions", Need::kOptional,
             [&](const TomlValue& value) { readDistortionsKey(value, draft); });
  return schema;
}

std::optional<toml::table> parseBuiltInDetector(const std::string& name) {
  const std::string path = "detectors/" + name + ".toml";
  return builtInFiles().contains(path) ? std::optional(parseBuiltIn(path)) : std::nullopt;
}

/// A built-in detector, or a file seen from `folder`, which is then added to `files`.
std::optional<toml::table> findDetectorFile(const std::string& name, const std::filesystem::path& folder,
                                            std::vector<std::filesystem::path>& files) {
  if (std::optional<toml::table> builtIn = parseBuiltInDetector(name)) return builtIn;
  const std::filesystem::path path = folder / name;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return std::nullopt;
  return parseToml(readConfigFile(files.emplace_back(path)), path);
}

std::string namesNoDetector(const std::filesystem::path& path) {
  std::string builtIn;
  for (const auto& [file, text] : builtInFiles()) {
    if (file.starts_with("detectors/")) builtIn.append(" ").append(std::filesystem::path(file).stem());
  }
  return "names " + path.string() + ", which is no file and none of the built-in detectors:" + builtIn;
}

/// The file that the command line or the user's detector.file names, or the default.
toml::table parseDetectorFile(const toml::table& user, const std::filesystem::path& folder,
                              const std::optional<std::string>& chosen, std::vector<std::filesystem::path>& files) {
  if (chosen) {
    if (std::optional<toml::table> file = findDetectorFile(*chosen, "", files)) return std::move(*file);
    throw ConfigError("the choice of detector " + namesNoDetector(*chosen));
  }
  const toml::node* node = user.at_path("detector.file").node();
  if (node == nullptr) return parseBuiltIn("detectors/alice-run2.toml");
  const TomlValue value{*node, "detector.file"};
  std::string name;
  value.readInto({"", &name});
  if (std::optional<toml::table> file = findDetectorFile(name, folder, files)) return std::move(*file);
  value.fail(namesNoDetector(folder / name));
}

bool haveSameGeometry(const Detector& one, const Detector& other) {
  const auto whole = [](const Detector& of) { return std::tuple(of.slicesPerSide, of.driftLength, of.rowShape); };
  const auto pads = [](const PadRow& row) { return std::tuple(row.x, row.pads, row.padWidth, row.padLength); };
  return whole(one) == whole(other) && std::ranges::equal(one.rows, other.rows, {}, pads, pads);
}

DetectorDraft draftOf(const Detector& stored, const toml::table& user) {
  DetectorDraft draft;
  draft.detector = stored;
  draft.deadRows = std::exchange(draft.detector.conditions.deadRows, {});
  // Dead slices are stored as dead rows, so either of the user's lists replaces both.
  if (user.at_path("conditions.dead_slices")) draft.deadRows.clear();
  draft.rowPaths.assign(stored.rows.size(), "detector.regions");
  return draft;
}

void expandDeadRows(DetectorDraft& draft) {
  Detector& detector = draft.detector;
  checkDetector(detector);
  std::vector<DeadRows>& dead = detector.conditions.deadRows;
  for (std::size_t i = 0; i < draft.deadSlices.size(); ++i) {
    dead.push_back({draft.deadSlices[i], 0, static_cast<int>(detector.rows.size()) - 1});
    draft.deadPaths.push_back(elementPath("conditions.dead_slices", i));
  }
  for (std::size_t i = 0; i < draft.deadRows.size(); ++i) {
    const DeadRows& rows = draft.deadRows[i];
    if (rows.slice != kEverySlice) dead.push_back(rows);
    for (int slice = 0; rows.slice == kEverySlice && slice < detector.sliceCount(); ++slice) {
      dead.push_back({slice, rows.firstRow, rows.lastRow});
    }
    draft.deadPaths.resize(dead.size(), elementPath("conditions.dead_rows", i));
  }
  checkDetector(detector);

  // One spelling for each set of dead rows, so that the hash is the same however they were listed.
  std::ranges::sort(dead, {}, [](const DeadRows& rows) { return std::pair(rows.slice, rows.firstRow); });
  std::vector<DeadRows> joined;
  for (const DeadRows& rows : dead) {
    if (joined.empty() || joined.back().slice != rows.slice || joined.back().lastRow + 1 < rows.firstRow) {
      joined.push_back(rows);
    }
    joined.back().lastRow = std::max(joined.back().lastRow, rows.lastRow);
  }
  dead = joined;
}

std::string pathOf(const DetectorFault::Place& place, const DetectorDraft& draft) {
  const std::string key = place.key;
  if (place.index < 0) return key;
  if (key == "detector.cylinders") return elementPath(key, place.index);
  return key == "conditions.dead_rows" ? draft.deadPaths.at(place.index) : draft.rowPaths.at(place.index) + "." + key;
}

}  // namespace

DetectorReader::DetectorReader(const toml::table& user, std::filesystem::path origin, const Detector* stored,
                               DetectorChoice choice)
    : user_(user), origin_(std::move(origin)), choice_(std::move(choice)) {
  if (stored != nullptr && !choice_.file && !user.at_path("detector.file")) {
    draft_ = draftOf(*stored, user);
  } else {
    baseFile_ = parseDetectorFile(user, origin_.parent_path(), choice_.file, files_);
    detectorSchema(draft_, Need::kRequired).read({baseFile_, ""});
  }
  base_ = draft_.detector;
}

TomlSchema DetectorReader::userSchema() {
  TomlSchema schema = detectorSchema(draft_, Need::kOptional);
  schema.add("detector.file", Need::kOptional, [](const TomlValue& /*readBefore*/) {});
  return schema;
}

/// Rows of the user's own make another TPC, in which the base's material has no place. If they and the name are those
/// of a built-in detector, as in a text from before there were keys for material, it has that one's.
void DetectorReader::keepOnlyFittingMaterial() {
  Detector& detector = draft_.detector;
  if (!user_.at_path("detector.regions") || haveSameGeometry(detector, base_)) return;
  DetectorDraft fitting;
  if (const std::optional<toml::table> builtIn = parseBuiltInDetector(detector.name)) {
    detectorSchema(fitting, Need::kRequired).read({*builtIn, ""});
    if (!haveSameGeometry(detector, fitting.detector)) fitting = {};
  }
  if (!user_.at_path("detector.mip_charge")) detector.mipCharge = fitting.detector.mipCharge;
  if (!user_.at_path("detector.gas_radius")) detector.gasRadius = fitting.detector.gasRadius;
  if (!user_.at_path("detector.cylinders")) detector.cylinders = fitting.detector.cylinders;
}

void DetectorReader::finishDistortions() {
  Detector& detector = draft_.detector;
  if (choice_.distortions) {
    detector.distortions.reset();
    draft_.distortionFile.reset();
    if (!choice_.distortions->empty()) draft_.distortionFile = *choice_.distortions;
  } else if (draft_.unknownDistortions != nullptr) {
    TomlValue{*draft_.unknownDistortions, "conditions.distortions"}.fail(
        "names a map that only a recording holds; give its file, or use --distortions");
  }
  if (draft_.distortionFile) {
    detector.distortions = readDistortionMap(files_.emplace_back(*draft_.distortionFile), &detector);
  } else if (const auto misfit = detector.distortions ? findMisfit(*detector.distortions, detector) : std::nullopt) {
    throw ConfigError(origin_.string() + ": the recording's distortion map does not fit the detector: " + *misfit);
  }
}

void DetectorReader::finish(Config& config) {
  Detector& detector = draft_.detector;
  keepOnlyFittingMaterial();
  if (choice_.fieldMap) {
    detector.fieldMap = {};
    draft_.fieldMapFile.reset();
    if (!choice_.fieldMap->empty()) draft_.fieldMapFile = *choice_.fieldMap;
  }
  try {
    expandDeadRows(draft_);
  } catch (const DetectorFault& fault) {
    fail(fault);
  }
  if (draft_.fieldMapFile) {
    const std::string path = files_.emplace_back(*draft_.fieldMapFile);
    detector.fieldMap = readFieldMap(path, detector);
    if (const auto doubt = doubtFieldMap(detector.fieldMap)) config.warnings.push_back(path + ": " + *doubt);
  }
  finishDistortions();
  config.detector = detector;
  config.distortionFile = draft_.distortionFile;
  config.files = files_;
}

void DetectorReader::checkRowsDoNotOverlap() const {
  if (baseFile_.empty() && !user_.at_path("detector.regions")) return;
  const std::vector<PadRow>& rows = draft_.detector.rows;
  for (int i = 1; i < std::ssize(rows); ++i) {
    const PadRow& inner = rows[i - 1];
    const PadRow& outer = rows[i];
    if (outer.x - inner.x >= (1 - kOverlapTolerance) * (inner.padLength + outer.padLength) / 2) continue;
    fail({fmt::format("rows {} and {} overlap: one reaches out to x = {:g}, and the other starts at {:g}", i - 1, i,
                      inner.x + inner.padLength / 2, outer.x - outer.padLength / 2),
          {"first_x", i}});
  }
}

void DetectorReader::fail(const DetectorFault& fault) const {
  std::string path = pathOf(fault.place, draft_);
  for (const toml::table* file : {&user_, &baseFile_}) {
    if (path.ends_with(".pad_width") && file->at_path(path.substr(0, path.rfind('.')) + ".pad_angle")) {
      path = path.substr(0, path.rfind('.')) + ".pad_angle";
    }
    if (const toml::node* node = file->at_path(path).node()) {
      TomlValue{*node, path}.fail(std::string("is refused: ") + fault.what());
    }
  }
  throw ConfigError(origin_.string() + ": " + fault.what());
}

}  // namespace tpctrack
