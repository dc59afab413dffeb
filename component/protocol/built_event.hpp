// One event's input, gathered from its messages and checked block by block.
// built_event_blocks.cpp has the checks of a block, and built_event_pads.cpp what is particular to clusters by pad and
// time.
#pragma once

#include <google/protobuf/arena.h>

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "component/protocol/block_tally.hpp"
#include "component/protocol/event_conditions.hpp"
#include "component/protocol/message.hpp"
#include "component/protocol/slice_results.hpp"
#include "tracker/records/event.hpp"

namespace tpctrack {

struct InputFields;

/// A block of no clusters takes 2 bytes to send and over 200 to hold, so their number needs a limit of its own.
inline constexpr std::size_t kMaxBlocksPerEvent = 1U << 16U;

inline constexpr const char* kLateEventText = "it came after the end of its run";

/// What all events of a builder share.
struct InputRules {
  Detector detector;
  /// Whether BuiltEvent::copyBlocksTo() is wanted. If not, clusters may stay in their messages, neither copied nor
  /// checked: the tracker checks them anyway, and dropBadBlocks() is for when it objects. Pad clusters always may.
  bool keepBlocks = true;
  bool keepTruth = false;
  /// Those two hold only for events whose number this divides.
  std::uint64_t keepEvery = 1;
  /// For the role "slices". Blocks of other slices are passed over.
  std::optional<SliceSpan> slices;
  /// For the role "merge", whose input is results of the role "slices": the settings hash that they must have.
  std::optional<std::uint64_t> mergesSettings;
  bool dropIncomplete = false;
  std::size_t maxMessageBytes = kMaxBodyBytes;
  std::uint32_t maxClusters = kMaxClustersPerEvent;
  std::uint32_t maxFrameClusters = kMaxClustersPerFrame;
  std::function<void(const v1::Envelope&, const v1::Refusal&)> onRefusal;
  /// For a message that repeats blocks which have come already. The repeats are dropped.
  std::function<void(const v1::Envelope&)> onDuplicate;
};

class BuiltEvent {
 public:
  /// `first` gives the event's identity; add() takes its body. `rules` must outlive it.
  BuiltEvent(const Message& first, std::shared_ptr<const RunLayout> layout, const InputRules& rules);

  /// Takes the message's sound blocks, and refuses the others. Gives the contributions, in SourceWatch's sense, that it
  /// has brought some of; none if it has `whole_event`.
  std::vector<std::uint32_t> add(const Message& message);
  /// For an event's only message. It may run on any thread, so it gives the refusals to its caller and not to the
  /// rules.
  std::vector<v1::Refusal> addAndClose(const Message& message);
  /// Copies the pad clusters that lie in another process's memory, since the tracker trusts them once it has checked
  /// them. It is for a tracker's thread.
  void copyBorrowedPads();
  /// Records a refusal of input that belongs to this event.
  void refuse(const v1::Refusal& refusal);
  /// Flags it as having come after the end of its run.
  void markLate();
  [[nodiscard]] bool complete() const;
  /// Those that lack a block, in rising order.
  [[nodiscard]] const std::vector<std::uint32_t>& missingContributions() const;
  /// Or else they are slices.
  [[nodiscard]] bool contributionsAreSources() const { return !rules_.mergesSettings && tally_.namesSources(); }
  /// Lists in the summary what is missing, and refuses what only the whole event shows to be wrong.
  void close();
  /// Refuses the blocks with a bad cluster that add() took unchecked. It may run on any thread, so it gives the
  /// refusals to its caller and not to the rules.
  std::vector<v1::Refusal> dropBadBlocks();
  /// Flags it if two clusters have one id. That takes a pass over them, so it is for a tracker's thread.
  void checkIds();

  /// Points into this event, at any alignment. Nothing if it is not to be tracked.
  [[nodiscard]] std::optional<EventInput> input() const;
  /// Why it is not to be tracked, or else null.
  [[nodiscard]] const char* objection() const;
  /// Adds the blocks that were not refused, if they are kept: first those of the plain encoding.
  void copyBlocksTo(v1::Event& event) const;
  /// In the pieces in which it came. Empty unless it is kept.
  [[nodiscard]] const std::vector<const v1::Truth*>& truths() const { return truths_; }
  /// With the drift velocity that is in force. Nothing if it has neither a readout nor pad clusters.
  [[nodiscard]] std::optional<v1::Readout> readout() const;
  /// Pad clusters count as a time frame's until a readout says otherwise.
  [[nodiscard]] bool mayBeFrame() const { return readout_ ? readout_->continuous() : !pads_.empty() || objection_; }
  /// The builder's part: flags, clusters, refusals and missing blocks.
  [[nodiscard]] const v1::Summary& summary() const { return summary_; }
  [[nodiscard]] const EventConditions& conditions() const { return conditions_; }
  [[nodiscard]] bool isLate() const { return isLate_; }
  [[nodiscard]] const v1::Envelope& envelope() const { return envelope_; }
  [[nodiscard]] std::chrono::steady_clock::time_point opened() const { return opened_; }
  /// The memory that it holds.
  [[nodiscard]] std::size_t bytes() const;

 private:
  /// A slice, a source and a part.
  using BlockIdentity = std::array<std::uint32_t, 3>;
  /// A block whose clusters have been left in their message. At most one of the two is set.
  struct PackedBlock {
    std::optional<ClusterColumns> columns;
    std::optional<PadBlock> pads;
  };
  struct PadOrigin {
    BlockIdentity identity{};
    /// The block, as it was parsed or else as it came.
    const v1::ClusterBlock* parsed = nullptr;
    std::string_view bytes;
  };

  [[nodiscard]] bool keepsBlocks() const;
  void takeMessage(const Message& message);
  /// False if the message is to go no further.
  bool takeBody(const Message& message, const Bytes& body);
  void listMissing(v1::Summary& summary) const;
  /// False if the message is to go no further.
  bool takeSliceResult(const Message& message, const InputFields& fields);
  /// False if the message's blocks cannot be trusted to belong with the others.
  bool takeField(float bz);
  [[nodiscard]] Readout readoutInForce() const;
  bool takeReadout(std::span<const std::string_view> fields);
  /// False for a repeat of an earlier message's block. With a `head` to fill, it may leave the clusters in place.
  bool takeBlock(std::string_view bytes, v1::ClusterBlock* head);
  std::optional<v1::Refusal> takeColumns(const v1::ClusterBlock& block, const std::optional<ClusterColumns>& packed,
                                         std::string_view bytes);
  std::optional<v1::Refusal> takePads(const v1::ClusterBlock& block, const std::optional<PadBlock>& packed,
                                      std::string_view bytes);
  /// Whether an earlier block of that identity was taken, and has other clusters.
  bool contradictsEarlier(const v1::ClusterBlock& block, const PackedBlock& packed);
  static bool holdsOtherPads(const v1::ClusterBlock& block, const std::optional<PadBlock>& packed,
                             const PadBlock& earlier);
  /// Holds the clusters against the readout, once all that will come of either has.
  void checkReadout();
  /// The event is not tracked, and takes no more clusters.
  void refuseWhole(v1::RefusalReason reason, const std::string& cause);
  void refusePositions(std::uint32_t slice);
  void dropClusters();
  void dropBadPadBlocks(std::vector<v1::Refusal>& refusals);
  void listRefusal(const v1::Refusal& refusal);
  void takeTruth(std::string_view bytes);
  [[nodiscard]] std::optional<v1::Refusal> checkClusters(const v1::ClusterBlock& block) const;
  [[nodiscard]] std::optional<v1::Refusal> checkSize(std::uint32_t slice, std::uint32_t count) const;

  const InputRules& rules_;
  v1::Envelope envelope_;
  EventConditions conditions_;
  std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
  /// During addAndClose().
  std::optional<std::vector<v1::Refusal>> lateRefusals_;
  bool hasBorrowedBody_ = false;
  google::protobuf::Arena arena_;
  /// The bodies that blocks point into, and the size of all the clusters that lie outside the arena.
  std::vector<Bytes> bodies_;
  std::size_t bodyBytes_ = 0;
  std::size_t blocksInPlace_ = 0;
  BlockTally tally_;
  SliceResults sliceResults_;
  /// The slices of which the message in hand may bring blocks.
  SliceSpan wanted_;
  std::uint32_t messages_ = 0;
  /// Those of the message in hand, unless it has `whole_event`.
  std::optional<std::vector<std::uint32_t>> contributions_;
  /// Kept from one call to the next, until a message comes.
  mutable std::optional<std::vector<std::uint32_t>> missingContributions_;
  std::optional<float> bz_;
  std::vector<const v1::ClusterBlock*> blocks_;
  std::vector<ClusterColumns> columns_;
  /// For each of columns_, its bytes if it is unchecked.
  std::vector<std::string_view> unchecked_;
  /// For each of columns_, its source and part.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> origins_;
  std::optional<v1::Readout> readout_;
  /// Their clusters are unchecked. Beside them, where each came from.
  std::vector<PadBlock> pads_;
  std::vector<PadOrigin> padOrigins_;
  /// Indices into columns_ and into pads_. Made only once a block is repeated.
  std::map<BlockIdentity, std::size_t> indexOfBlock_;
  std::map<BlockIdentity, std::size_t> indexOfPads_;
  /// Why it was refused whole.
  std::optional<std::string> objection_;
  bool isLate_ = false;
  std::vector<std::uint32_t> clustersOfSlice_;
  std::vector<const v1::Truth*> truths_;
  /// Daemons that were all sent the same truth all pass it on.
  std::set<std::size_t> truthHashes_;
  v1::Summary summary_;
};

}  // namespace tpctrack
