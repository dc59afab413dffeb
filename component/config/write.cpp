// toml++ would print a float with the 17 digits of a double, so only strings go through it.
#include <fmt/format.h>
#include <toml++/toml.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <iterator>
#include <sstream>
#include <utility>

#include "component/config/packed_floats.hpp"
#include "component/config/schema.hpp"
#include "component/protocol/distortion_values.hpp"

namespace tpctrack {
namespace {

template <class Number>
std::string format(Number number) {
  std::array<char, 32> digits{};
  const std::string text(digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  return std::is_floating_point_v<Number> && text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string format(bool value) { return value ? "true" : "false"; }

std::string format(const std::string& text) {
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

template <class Range>
std::string formatArray(const Range& values) {
  std::string text;
  for (const auto& value : values) text += (text.empty() ? "" : ", ") + format(value);
  return "[" + text + "]";
}

std::string format(const std::vector<std::string>& words) { return formatArray(words); }

std::string format(const ConfigField& field) {
  return std::visit([](const auto* value) { return format(*value); }, field.value);
}

/// Sorted, so that each table is opened once and the hash does not depend on the order of the list of fields.
void writeFields(std::ostream& out, const std::string& root, const std::vector<ConfigField>& fields) {
  std::vector<std::array<std::string, 3>> lines;
  for (const ConfigField& field : fields) {
    const std::string key = root + "." + field.key;
    const std::size_t dot = key.rfind('.');
    lines.push_back({key.substr(0, dot), key.substr(dot + 1), format(field)});
  }
  std::ranges::sort(lines);
  std::string open;
  for (const auto& [table, key, value] : lines) {
    if (std::exchange(open, table) != table) out << "\n[" << table << "]\n";
    out << key << " = " << value << '\n';
  }
}

void writeFieldMap(std::ostream& out, FieldMap& map) {
  writeFields(out, "detector.field_map", gridFields(map));
  out << "br = \"" << packFloats(map.br) << "\"\nbz = \"" << packFloats(map.bz) << "\"\n";
}

void writeDetector(std::ostream& out, Detector& detector) {
  std::vector<ConfigField> fields = detectorFields(detector);
  std::ranges::copy(optionalDetectorFields(detector), std::back_inserter(fields));
  std::string rowShape = kRowShapeWords.at(static_cast<std::size_t>(detector.rowShape));
  fields.push_back({"row_shape", &rowShape});
  writeFields(out, "detector", fields);
  // What is absent is said too, since the text may be laid over a detector that has it.
  if (detector.cylinders.empty()) out << "cylinders = []\n";
  if (detector.fieldMap.empty()) {
    out << "field_map = \"\"\n";
  } else {
    writeFieldMap(out, detector.fieldMap);
  }
  for (Cylinder& cylinder : detector.cylinders) {
    out << "\n[[detector.cylinders]]\n";
    for (const ConfigField& field : cylinderFields(cylinder)) out << field.key << " = " << format(field) << '\n';
  }
  for (const Region& region : toRegions(detector)) {
    const std::vector<float>& widths = region.padWidths;
    const bool widthsDiffer = std::ranges::adjacent_find(widths, std::not_equal_to()) != widths.end();
    out << "\n[[detector.regions]]\nfirst_x = " << format(region.firstX)
        << "\npad_length = " << format(region.padLength)
        << "\npad_width = " << (widthsDiffer ? formatArray(widths) : format(widths.front()))
        << "\npads = " << formatArray(region.pads) << "\nresolution_y = " << formatArray(region.resolutionY)
        << "\nresolution_z = " << formatArray(region.resolutionZ) << '\n';
  }
  const Conditions& conditions = detector.conditions;
  out << "\n[conditions]\ndead_rows = [";
  for (const DeadRows& dead : conditions.deadRows) {
    out << "\n  { slice = " << dead.slice << ", first = " << dead.firstRow << ", last = " << dead.lastRow << " },";
  }
  out << (conditions.deadRows.empty() ? "]" : "\n]") << "\ndrift_scale = " << formatArray(conditions.driftScale)
      << "\nz_offset = " << formatArray(conditions.zOffset) << "\nbeam = " << formatArray(conditions.beam) << '\n';
}

std::string nameOfDistortions(const Config& config, NameDistortions naming) {
  if (!config.detector.distortions) return format(std::string());
  if (naming == NameDistortions::kByFile && config.distortionFile) {
    return format(std::filesystem::absolute(*config.distortionFile).string());
  }
  return fmt::format("{{ hash = \"{:016x}\" }}", distortionHash(*config.detector.distortions));
}

std::string physicsToml(Config& config, NameDistortions naming) {
  std::ostringstream out;
  writeDetector(out, config.detector);
  out << "distortions = " << nameOfDistortions(config, naming) << '\n';
  writeFields(out, "tracking", trackingFields(config.settings));
  return out.str().substr(1);
}

}  // namespace

std::string toToml(const Config& config, NameDistortions naming) {
  Config copy = config;
  std::ostringstream out;
  out << physicsToml(copy, naming);
  writeFields(out, "daemon", daemonFields(copy.daemon));
  for (OutputConfig& output : copy.daemon.moreOutputs) {
    out << "\n[[daemon.outputs]]\n";
    for (const ConfigField& field : outputFields(output)) out << field.key << " = " << format(field) << '\n';
  }
  return out.str();
}

std::uint64_t configHash(const Config& config) {
  Config copy = config;
  copy.detector.name.clear();
  const std::string text = physicsToml(copy, NameDistortions::kByHash);
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace tpctrack
