#include "component/storage/run_configs.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "component/text/log.hpp"

namespace tpctrack {
namespace {

/// A survey or a calibration changes the drift length by less than this share.
constexpr float kDriftLengthTolerance = 0.01F;
/// And the slices' azimuth by less than this many degrees.
constexpr float kAngleTolerance = 1;

/// What decides where a cluster's slice and row lie. Resolutions, material, maps and conditions are the user's to tune.
std::optional<std::string> findContradiction(const Detector& stored, const Detector& given) {
  if (stored.sides != given.sides) return fmt::format("{} sides against {}", stored.sides, given.sides);
  if (stored.slicesPerSide != given.slicesPerSide) {
    return fmt::format("{} slices against {}", stored.sliceCount(), given.sliceCount());
  }
  if (std::abs(std::remainder(stored.firstSliceAngle - given.firstSliceAngle, 360.0F)) > kAngleTolerance) {
    return fmt::format("a first slice at {} degrees against {}", stored.firstSliceAngle, given.firstSliceAngle);
  }
  if (stored.rowShape != given.rowShape) {
    return stored.rowShape == RowShape::kFlat ? "flat rows against circular ones" : "circular rows against flat ones";
  }
  if (stored.rows.size() != given.rows.size()) {
    return fmt::format("{} rows against {}", stored.rows.size(), given.rows.size());
  }
  for (std::size_t row = 0; row < stored.rows.size(); ++row) {
    if (std::abs(stored.rows[row].x - given.rows[row].x) <= stored.rows[row].padLength / 2) continue;
    return fmt::format("row {} at x = {} cm against {}", row, stored.rows[row].x, given.rows[row].x);
  }
  if (std::abs(stored.driftLength - given.driftLength) > kDriftLengthTolerance * stored.driftLength) {
    return fmt::format("a drift length of {} cm against {}", stored.driftLength, given.driftLength);
  }
  return std::nullopt;
}

}  // namespace

const Detector* StoredDetectors::find(const std::vector<StoredProducer>& producers) {
  for (auto producer = producers.rbegin(); producer != producers.rend(); ++producer) {
    auto known = byText_.find(producer->configuration);
    if (known == byText_.end()) {
      std::optional<Detector> detector =
          parseStoredDetector(producer->configuration, recording_, producer->distortions);
      known = byText_.emplace(producer->configuration, std::move(detector)).first;
    }
    if (known->second) return &*known->second;
  }
  return nullptr;
}

void StoredDetectors::checkFits(const std::vector<StoredProducer>& producers, const Detector& detector,
                                const std::string& source) {
  const Detector* stored = find(producers);
  if (stored == nullptr) return;
  if (const std::optional<std::string> contradiction = findContradiction(*stored, detector)) {
    throw std::invalid_argument(
        fmt::format("{} is of the detector {}, but {} gives {}: {}; if the recording is wrong, name the right detector "
                    "in --config and add --ignore-stored-detector",
                    recording_, stored->name, source, detector.name, *contradiction));
  }
}

RunConfigs::RunConfigs(const std::string& recording, ConfigChoice choice)
    : choice_(std::move(choice)), text_(choice_.file ? readConfigFile(*choice_.file) : ""), stored_(recording) {}

const Config& RunConfigs::of(const std::vector<StoredProducer>& producers) {
  const Detector* stored = choice_.ignoreStoredDetector ? nullptr : stored_.find(producers);
  if (const auto known = byDetector_.find(stored); known != byDetector_.end()) return *known->second;

  const std::string origin = choice_.file.value_or("the defaults");
  Config config = parseConfig(text_, origin, stored, choice_.detector);
  for (const std::string& warning : config.warnings) logWarning(warning);
  if (choice_.file) config.files.emplace_back(origin);
  // The file's own [detector] keys overlay the detector that the option names.
  const std::string option = choice_.file ? "--detector with " + origin : "--detector";
  if (stored != nullptr) stored_.checkFits(producers, config.detector, choice_.detector.file ? option : origin);
  choice_.finish(config);
  const Config& kept = byToml_.try_emplace(toToml(config), config).first->second;
  byDetector_.emplace(stored, &kept);
  return kept;
}

}  // namespace tpctrack
