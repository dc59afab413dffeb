#include "component/validation/stage_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tpctrack {
namespace {

constexpr std::size_t kWordBytes = 4;

/// A record's fields are integers or floats, so the word is shown as both.
std::string describeWord(const StageOutput& stage, std::size_t record, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, &stage.bytes[record * stage.recordSize + offset], std::min(kWordBytes, stage.recordSize - offset));
  return fmt::format("{:#010x} (integer {}, float {})", word, static_cast<std::int32_t>(word),
                     std::bit_cast<float>(word));
}

std::optional<std::string> stageDifference(const StageOutput& ours, const StageOutput& theirs) {
  if (ours.name != theirs.name || ours.recordSize != theirs.recordSize) {
    return fmt::format("stage {} with records of {} bytes, against stage {} with records of {}", ours.name,
                       ours.recordSize, theirs.name, theirs.recordSize);
  }
  if (ours.bytes == theirs.bytes) return std::nullopt;
  const auto [ourByte, theirByte] = std::ranges::mismatch(ours.bytes, theirs.bytes);
  const std::size_t position = ourByte - ours.bytes.begin();
  const std::size_t size = ours.recordSize;
  const std::string place = fmt::format("stage {} ({} records against {}), record {}", ours.name,
                                        ours.bytes.size() / size, theirs.bytes.size() / size, position / size);
  if (ourByte == ours.bytes.end() || theirByte == theirs.bytes.end()) return place + ": only one has it";
  const std::size_t offset = position % size / kWordBytes * kWordBytes;
  return fmt::format("{}, byte {}: {} against {}", place, offset, describeWord(ours, position / size, offset),
                     describeWord(theirs, position / size, offset));
}

}  // namespace

void Trace::add(std::string_view stage, std::span<const std::byte> records, std::size_t recordSize) {
  auto entry = std::ranges::find(stages_, stage, &StageOutput::name);
  if (entry == stages_.end()) entry = stages_.insert(entry, {std::string(stage), recordSize, {}});
  entry->bytes.insert(entry->bytes.end(), records.begin(), records.end());
}

void Trace::addOutput(const EventOutput& output) {
  const auto addSpan = [this]<class Record>(std::string_view name, std::span<const Record> records) {
    add(name, std::as_bytes(records), sizeof(Record));
  };
  addSpan("output_segments", output.segments);
  addSpan("output_segment_clusters", output.segmentClusterIds);
  addSpan("output_tracks", output.tracks);
  addSpan("output_track_clusters", output.trackClusterIds);
  addSpan("output_track_cluster_flags", output.trackClusterFlags);
  addSpan("output_residuals", output.residuals);
  addSpan("output_collisions", output.collisions);
  addSpan("output_failed_fits", std::span(&output.failedFits, 1));
  std::string limits;
  for (const std::string_view limit : output.exceededLimits) limits.append(limit).append("\n");
  addSpan("output_exceeded_limits", std::span<const char>(limits));
}

std::optional<std::string> firstDifference(const Trace& ours, const Trace& theirs) {
  const std::size_t shared = std::min(ours.stages().size(), theirs.stages().size());
  for (std::size_t i = 0; i < shared; ++i) {
    if (auto difference = stageDifference(ours.stages()[i], theirs.stages()[i])) return difference;
  }
  if (ours.stages().size() == theirs.stages().size()) return std::nullopt;
  const Trace& longer = ours.stages().size() > shared ? ours : theirs;
  return fmt::format("stage {}: only one has it", longer.stages()[shared].name);
}

}  // namespace tpctrack
