// A user's table of the conditions that hold from given events on.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "component/protocol/message.hpp"
#include "component/text/file.hpp"

namespace tpctrack {

class ConditionsFile {
 public:
  /// Reads and checks every map, so that a change later costs neither a pause nor a surprise. Throws ConfigError.
  explicit ConditionsFile(const std::string& path);

  /// Lays the conditions that hold for an event over those that its message names. Other messages stay as they are.
  void apply(Message& message);
  /// The table and its maps.
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }

 private:
  struct SpooledMap {
    std::uint64_t hash = 0;
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };
  struct Version {
    std::optional<float> driftVelocity;
    std::optional<SpooledMap> map;
  };

  void read(const std::string& path);
  SpooledMap spool(const std::string& mapFile);
  AttachedMap load(const SpooledMap& map);

  std::vector<std::string> files_;
  /// If not, every row counts as one of run 0, and holds in all runs.
  bool namesRuns_ = false;
  /// By run and first event.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Version> versions_;
  /// A temporary file with the maps' bodies, since a run's maps together might not fit in memory.
  FileHandle spool_;
  std::uint64_t spooledBytes_ = 0;
  std::shared_ptr<const EncodedMap> lastLoaded_;
};

}  // namespace tpctrack
