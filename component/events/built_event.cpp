#include "component/events/built_event.hpp"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <cmath>
#include <utility>

#include "component/events/convert.hpp"
#include "component/events/packed_block.hpp"
#include "component/messages/refusal.hpp"

namespace tpctrack {
namespace {

using google::protobuf::Arena;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr int kMaxListedRefusals = 64;
/// Bytes of bookkeeping: a block's objects in the arena, and its entries outside it.
constexpr std::size_t kBlockObjectBytes = 256;
constexpr std::size_t kBlockEntryBytes = 256;

/// ZeroMQ puts smaller messages into shared buffers of this size, which one of them could keep alive uncounted.
constexpr std::size_t kMinInPlaceBytes = 8192;

bool readsInPlace(const Message& message, const InputRules& rules) {
  return !rules.keepBlocks && message.body.size() > kMinInPlaceBytes;
}

/// One allocation then holds an event that comes in one message.
google::protobuf::ArenaOptions arenaFor(const Message& message, const RunLayout& layout, const InputRules& rules) {
  google::protobuf::ArenaOptions options;
  if (!readsInPlace(message, rules)) {
    options.start_block_size = message.body.size() + (layout.sliceCount + 1) * kBlockObjectBytes;
  }
  return options;
}

/// The input fields of a v1::Event, still serialised.
struct InputFields {
  std::optional<float> bz;
  std::vector<std::string_view> blocks;
  std::vector<std::string_view> truths;
};

// Parsing the body in one call would let one malformed block spoil the others, and would spend memory on every block,
// and on truth and results that nobody wants, before any limit could be checked.
std::optional<InputFields> splitBody(std::string_view body) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(body.data()),
                                                static_cast<int>(body.size()));
  InputFields fields;
  while (const std::uint32_t tag = stream.ReadTag()) {
    const bool isBlock = tag == Wire::MakeTag(v1::Event::kBlocksFieldNumber, Wire::WIRETYPE_LENGTH_DELIMITED);
    if (isBlock || tag == Wire::MakeTag(v1::Event::kTruthFieldNumber, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      int size = 0;
      if (!stream.ReadVarintSizeAsInt(&size) || !stream.Skip(size)) return std::nullopt;
      auto& list = isBlock ? fields.blocks : fields.truths;
      list.push_back(body.substr(stream.CurrentPosition() - size, size));
      if (list.size() > kMaxBlocksPerEvent) return fields;
    } else if (tag == Wire::MakeTag(v1::Event::kBzFieldNumber, Wire::WIRETYPE_FIXED32)) {
      if (!Wire::ReadPrimitive<float, Wire::TYPE_FLOAT>(&stream, &fields.bz.emplace())) return std::nullopt;
    } else if (!Wire::SkipField(&stream, tag)) {
      return std::nullopt;
    }
  }
  if (!stream.ConsumedEntireMessage()) return std::nullopt;
  return fields;
}

}  // namespace

BuiltEvent::BuiltEvent(const Message& first, std::shared_ptr<const RunLayout> layout, const InputRules& rules)
    : rules_(rules),
      envelope_(first.envelope),
      arena_(arenaFor(first, *layout, rules)),
      tally_(std::move(layout)),
      clustersOfSlice_(rules.detector.sliceCount()) {
  columns_.reserve(clustersOfSlice_.size());
  unchecked_.reserve(clustersOfSlice_.size());
}

void BuiltEvent::add(const Message& message) {
  ++messages_;
  if (envelope_.timestamp_ns() == 0) envelope_.set_timestamp_ns(message.envelope.timestamp_ns());
  const std::optional<InputFields> fields = splitBody(message.body.view());
  if (!fields) return refuse(makeRefusal(v1::REFUSAL_REASON_MALFORMED, "the body is not a valid tpctrack.v1.Event"));
  if (std::max(tally_.blocks() + fields->blocks.size(), fields->truths.size()) > kMaxBlocksPerEvent) {
    return refuse(makeRefusal(v1::REFUSAL_REASON_TOO_LARGE,
                              fmt::format("the event has more than {} blocks", kMaxBlocksPerEvent)));
  }
  if (message.topic() == v1::TOPIC_RESULTS && fields->blocks.empty()) {
    return refuse(makeRefusal(v1::REFUSAL_REASON_UNSUPPORTED, "the message holds results without their clusters"));
  }
  if (fields->bz && !takeField(*fields->bz)) return;

  bool allNew = true;
  const bool inPlace = readsInPlace(message, rules_);
  const std::size_t blocksBefore = columns_.size();
  v1::ClusterBlock head;
  for (const std::string_view block : fields->blocks) allNew = takeBlock(block, inPlace ? &head : nullptr) && allNew;
  if (inPlace && columns_.size() > blocksBefore) {
    bodies_.push_back(message.body);
    bodyBytes_ += message.body.size();
  }
  if (!allNew) return rules_.onDuplicate(envelope_);
  for (const std::string_view truth : fields->truths) takeTruth(truth);
}

void BuiltEvent::refuse(const v1::Refusal& refusal) {
  noteRefusal(refusal);
  rules_.onRefusal(envelope_, refusal);
}

void BuiltEvent::noteRefusal(const v1::Refusal& refusal) {
  summary_.set_flags(summary_.flags() | v1::EVENT_FLAG_REFUSED_INPUT);
  summary_.set_refusal_count(summary_.refusal_count() + 1);
  if (summary_.refusals_size() < kMaxListedRefusals) *summary_.add_refusals() = refusal;
}

std::vector<v1::Refusal> BuiltEvent::dropBadBlocks() {
  std::vector<v1::Refusal> refusals;
  v1::ClusterBlock block;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string_view bytes = std::exchange(unchecked_[i], {});
    if (bytes.empty() || !block.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) continue;
    std::optional<std::string> fault = findFault(viewColumns(block), rules_.detector);
    if (!fault) continue;
    v1::Refusal& refusal = refusals.emplace_back(makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, std::move(*fault)));
    refusal.set_source(block.source());
    refusal.set_slice(block.slice());
    noteRefusal(refusal);
    summary_.set_clusters(summary_.clusters() - std::exchange(columns_[i].count, 0));
  }
  return refusals;
}

void BuiltEvent::close() {
  if (complete()) return;
  summary_.set_flags(summary_.flags() | v1::EVENT_FLAG_INCOMPLETE);
  tally_.listMissing(summary_);
}

std::optional<EventInput> BuiltEvent::input() const {
  if (!bz_) return std::nullopt;
  return EventInput{.bz = *bz_, .blocks = columns_};
}

std::size_t BuiltEvent::bytes() const {
  return bodyBytes_ + arena_.SpaceAllocated() + tally_.blocks() * kBlockEntryBytes;
}

bool BuiltEvent::takeField(float bz) {
  if (!(std::abs(bz) <= kMaxField)) {
    refuse(makeRefusal(v1::REFUSAL_REASON_BAD_VALUE,
                       fmt::format("bz is {}, not a number within {} T of 0", bz, kMaxField)));
    return true;
  }
  if (bz_ && *bz_ != bz) {
    refuse(makeRefusal(v1::REFUSAL_REASON_BAD_VALUE,
                       fmt::format("one message gives bz as {} T, and another as {} T", *bz_, bz)));
    return false;
  }
  bz_ = bz;
  return true;
}

bool BuiltEvent::takeBlock(std::string_view bytes, v1::ClusterBlock* head) {
  const std::optional<ClusterColumns> packed = head != nullptr ? viewPackedBlock(bytes, *head) : std::nullopt;
  v1::ClusterBlock& block = packed ? *head : *Arena::CreateMessage<v1::ClusterBlock>(&arena_);
  if (!packed && !block.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    refuse(makeRefusal(v1::REFUSAL_REASON_MALFORMED, "a block is not a valid tpctrack.v1.ClusterBlock"));
    return true;
  }

  std::optional<v1::Refusal> refusal;
  if (std::optional<std::string> fault = tally_.findFault(block)) {
    refusal = makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY, std::move(*fault));
  } else if (const std::optional<std::uint32_t> earlier = tally_.note(block, messages_)) {
    if (*earlier != messages_) return false;
    refusal = makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY,
                          fmt::format("slice {}: part {} comes twice in one message", block.slice(), block.part()));
  } else {
    // The block counts as come whatever its clusters are like: its sender has no better one to wait for.
    refusal = packed ? checkSize(*packed) : checkClusters(block);
  }
  if (refusal) {
    refusal->set_source(block.source());
    refusal->set_slice(block.slice());
    refuse(*refusal);
    return true;
  }

  const ClusterColumns columns = packed ? *packed : viewColumns(block);
  if (rules_.keepBlocks) blocks_.push_back(&block);
  columns_.push_back(columns);
  unchecked_.push_back(packed ? bytes : std::string_view());
  clustersOfSlice_[block.slice()] += columns.count;
  summary_.set_clusters(summary_.clusters() + columns.count);
  return true;
}

void BuiltEvent::takeTruth(std::string_view bytes) {
  if (!rules_.keepTruth) return;
  auto* truth = Arena::CreateMessage<v1::Truth>(&arena_);
  if (!truth->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    refuse(makeRefusal(v1::REFUSAL_REASON_MALFORMED, "the truth is not a valid tpctrack.v1.Truth"));
  } else if (truth_ == nullptr) {
    truth_ = truth;
  } else {
    truth_->MergeFrom(*truth);
  }
}

std::optional<v1::Refusal> BuiltEvent::checkClusters(const v1::ClusterBlock& block) const {
  if (block.encoding() != v1::COLUMN_ENCODING_PLAIN) {
    return makeRefusal(v1::REFUSAL_REASON_UNSUPPORTED, fmt::format("slice {}: column encoding {} is unknown",
                                                                   block.slice(), static_cast<int>(block.encoding())));
  }
  for (const auto& [name, size] :
       {std::pair("row", block.row_size()), std::pair("x", block.x_size()), std::pair("y", block.y_size()),
        std::pair("z", block.z_size()), std::pair("charge", block.charge_size())}) {
    if (size == block.id_size()) continue;
    return makeRefusal(v1::REFUSAL_REASON_MALFORMED, fmt::format("slice {}: column {} has {} values, but id has {}",
                                                                 block.slice(), name, size, block.id_size()));
  }
  const ClusterColumns columns = viewColumns(block);
  if (std::optional<v1::Refusal> refusal = checkSize(columns)) return refusal;
  if (std::optional<std::string> fault = findFault(columns, rules_.detector)) {
    return makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, std::move(*fault));
  }
  return std::nullopt;
}

std::optional<v1::Refusal> BuiltEvent::checkSize(const ClusterColumns& block) const {
  if (clustersOfSlice_[block.slice] + block.count > kMaxClustersPerSlice) {
    return makeRefusal(v1::REFUSAL_REASON_TOO_LARGE,
                       fmt::format("slice {} has more than {} clusters", block.slice, kMaxClustersPerSlice));
  }
  if (summary_.clusters() + block.count > kMaxClustersPerEvent) {
    return makeRefusal(v1::REFUSAL_REASON_TOO_LARGE,
                       fmt::format("slice {} takes the event past {} clusters", block.slice, kMaxClustersPerEvent));
  }
  return std::nullopt;
}

}  // namespace tpctrack
