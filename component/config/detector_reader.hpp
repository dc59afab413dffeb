// Reads [detector] and [conditions]: a detector file's or a recording's, overlaid by the user's.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "component/config/config.hpp"
#include "component/config/toml_reader.hpp"

namespace tpctrack {

/// The detector as the files give it: the dead lists can be expanded, and a map checked, only once the geometry is
/// final.
struct DetectorDraft {
  Detector detector;
  std::vector<int> deadSlices;
  std::vector<DeadRows> deadRows;
  /// The path in the files, such as "detector.regions[2]", of what gave each row and each expanded dead range.
  std::vector<std::string> rowPaths;
  std::vector<std::string> deadPaths;
  std::optional<std::filesystem::path> fieldMapFile;
  std::optional<std::filesystem::path> distortionFile;
  /// Where a file names a distortion map by a hash that is not the hash of the map at hand.
  const toml::node* unknownDistortions = nullptr;
};

/// Its functions throw ConfigError.
class DetectorReader {
 public:
  /// `user` is the text of `origin`, and must outlive this. `stored` may be null.
  DetectorReader(const toml::table& user, std::filesystem::path origin, const Detector* stored, DetectorChoice choice);

  /// The keys of the user's file. The caller adds those of its other tables, and reads the file with it.
  TomlSchema userSchema();
  /// Afterwards: puts the detector, the files that it came from and any warnings into `config`.
  void finish(Config& config);
  /// Afterwards, for rows that a user has written. Those of a recording are taken as they are.
  void checkRowsDoNotOverlap() const;

 private:
  void keepOnlyFittingMaterial();
  void finishDistortions();
  [[noreturn]] void fail(const DetectorFault& fault) const;

  const toml::table& user_;
  std::filesystem::path origin_;
  DetectorChoice choice_;
  /// Empty if the base is a stored detector.
  toml::table baseFile_;
  std::vector<std::filesystem::path> files_;
  Detector base_;
  DetectorDraft draft_;
};

}  // namespace tpctrack
