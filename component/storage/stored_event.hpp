// An event of a recording, in the tracker's own types.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "component/protocol/unpack.hpp"
#include "component/storage/stored_conditions.hpp"
#include "component/validation/truth.hpp"
#include "tracker/api/tracker.hpp"

namespace tpctrack {

namespace v1 {
class Event;
class Summary;
}  // namespace v1
struct Message;

/// A part that the recording does not carry is absent.
struct StoredEvent {
  std::uint64_t number = 0;
  std::optional<float> bz;
  std::vector<ClusterColumns> blocks;
  /// Their rows' counts add up, but they have not been held against a detector.
  std::vector<PadBlock> padBlocks;
  /// With the drift velocity of its conditions, if they give one.
  Readout readout;
  StoredConditions conditions;
  std::optional<Truth> truth;
  std::optional<StoredSegments> segments;
  std::optional<StoredTracks> tracks;
  const v1::Summary* summary = nullptr;
  /// Owns what the blocks and `summary` point to.
  std::shared_ptr<const v1::Event> message;

  [[nodiscard]] std::uint64_t clusterCount() const;
  /// Whether it carries blocks, be they empty.
  [[nodiscard]] bool hasClusters() const { return !blocks.empty() || !padBlocks.empty(); }
  [[nodiscard]] bool isFrame() const { return readout.isContinuous; }
  /// It must have a field. Throws std::runtime_error if the recording lacks its map.
  [[nodiscard]] EventInput input() const;
};

/// Throws std::runtime_error, naming the event, if it lacks clusters or a field, or if the tracker refuses them.
EventOutput trackStored(Tracker& tracker, const StoredEvent& event, const StageObserver& observer = {});

/// Throws std::runtime_error for a body that is faulty, or has more entries than any event.
std::shared_ptr<v1::Event> parseEventBody(const Message& message);

/// Puts the conditions that the event's message names in force: its map, and the drift velocity of its readout.
void applyConditions(const Message& message, StoredEvent& event);

/// Throws std::runtime_error, naming the column, if the message's columns do not fit together.
StoredEvent unpackEvent(std::uint64_t number, std::shared_ptr<const v1::Event> message);

}  // namespace tpctrack
