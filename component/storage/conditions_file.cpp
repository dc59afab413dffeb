#include "component/storage/conditions_file.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "component/config/config.hpp"
#include "component/config/distortion_file.hpp"
#include "component/protocol/encoded_map.hpp"
#include "component/text/csv_reader.hpp"

namespace tpctrack {
namespace {

enum ConditionsColumn : std::size_t { kFirstEventColumn, kVelocityColumn, kMapColumn, kRunColumn };

/// cm a time bin. The tracker holds it against the detector's drift length.
constexpr float kLowestVelocity = 1e-4F;
constexpr float kHighestVelocity = 100;

constexpr const char* kMapSpoolName = "the temporary file for distortion maps";

}  // namespace

ConditionsFile::ConditionsFile(const std::string& path) : files_{path} {
  try {
    read(path);
  } catch (const std::runtime_error& error) {
    throw ConfigError(error.what());
  }
  // An empty cell keeps what was in force.
  for (auto before = versions_.begin(), row = std::next(before); row != versions_.end(); before = row++) {
    if (row->first.first != before->first.first) continue;
    if (!row->second.driftVelocity) row->second.driftVelocity = before->second.driftVelocity;
    if (!row->second.map) row->second.map = before->second.map;
  }
}

void ConditionsFile::read(const std::string& path) {
  CsvReader csv(path, "first_event", "drift_velocity,distortions,run");
  const std::string header = fmt::format("{}:{}: ", path, csv.line());
  if (!csv.inHeader(kVelocityColumn) && !csv.inHeader(kMapColumn)) {
    throw std::runtime_error(header + "the header has neither drift_velocity nor distortions");
  }
  // A misspelt column would leave every event with the wrong conditions.
  if (!csv.otherColumn().empty() && !(csv.inHeader(kVelocityColumn) && csv.inHeader(kMapColumn))) {
    throw std::runtime_error(
        fmt::format("{0}the header lacks {1}, and has the unknown column {2}; rename it, or add an empty column {1}",
                    header, csv.inHeader(kMapColumn) ? "drift_velocity" : "distortions", csv.otherColumn()));
  }
  namesRuns_ = csv.inHeader(kRunColumn);
  std::map<std::string, SpooledMap> byFile;
  while (csv.next()) {
    const std::uint64_t run = namesRuns_ ? csv.unsignedInteger(kRunColumn) : 0;
    const auto [row, isNew] = versions_.try_emplace({run, csv.unsignedInteger(kFirstEventColumn)});
    if (!isNew) csv.fail(kFirstEventColumn, fmt::format("an earlier line starts at event {} too", row->first.second));
    if (csv.has(kVelocityColumn)) {
      row->second.driftVelocity = csv.real(kVelocityColumn, kLowestVelocity, kHighestVelocity);
    }
    if (!csv.has(kMapColumn)) continue;
    const std::string file = std::filesystem::path(path).parent_path() / csv.text(kMapColumn);
    try {
      if (!byFile.contains(file)) byFile[file] = spool(files_.emplace_back(file));
    } catch (const ConfigError& fault) {
      csv.fail(kMapColumn, fault.what());
    }
    row->second.map = byFile[file];
  }
  if (versions_.empty()) throw std::runtime_error(header + "the table has no rows below its header");
}

ConditionsFile::SpooledMap ConditionsFile::spool(const std::string& mapFile) {
  const std::shared_ptr<const EncodedMap> map = encodeMap(readDistortionMap(mapFile));
  if (!spool_) spool_.reset(std::tmpfile());
  const Bytes& body = map->body;
  if (!spool_ || std::fwrite(body.data(), body.size(), 1, spool_.get()) != 1 || std::fflush(spool_.get()) != 0) {
    throwFileError("write", kMapSpoolName);
  }
  return {map->hash, std::exchange(spooledBytes_, spooledBytes_ + body.size()), body.size()};
}

AttachedMap ConditionsFile::load(const SpooledMap& map) {
  if (lastLoaded_ && lastLoaded_->hash == map.hash) return {lastLoaded_};
  const Bytes body = Bytes::make(map.bytes, [&](char* to) {
    if (fseeko(spool_.get(), static_cast<off_t>(map.offset), SEEK_SET) != 0 ||
        std::fread(to, map.bytes, 1, spool_.get()) != 1) {
      throwFileError("read", kMapSpoolName);
    }
  });
  AttachedMap loaded = decodeMap(map.hash, body);
  lastLoaded_ = loaded.map;
  return loaded;
}

void ConditionsFile::apply(Message& message) {
  if (!message.isEvent()) return;
  const std::uint64_t run = namesRuns_ ? message.envelope.run() : 0;
  const auto after = versions_.upper_bound({run, message.envelope.event()});
  if (after == versions_.begin() || std::prev(after)->first.first != run) return;
  const Version& version = std::prev(after)->second;
  if (version.driftVelocity) message.envelope.mutable_conditions()->set_drift_velocity(*version.driftVelocity);
  if (!version.map) return;
  message.envelope.mutable_conditions()->set_distortions(version.map->hash);
  message.distortions = load(*version.map);
}

}  // namespace tpctrack
