#include "component/protocol/built_event.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "component/protocol/cluster_ids.hpp"
#include "component/protocol/convert.hpp"
#include "component/protocol/input_fields.hpp"
#include "component/protocol/refusal.hpp"
#include "component/protocol/shared_region.hpp"
#include "component/protocol/stand_in.hpp"

namespace tpctrack {
namespace {

/// Bytes of bookkeeping: a block's objects in the arena, and its entries outside it.
constexpr std::size_t kBlockObjectBytes = 256;
constexpr std::size_t kBlockEntryBytes = 256;

/// ZeroMQ puts smaller messages into shared buffers of this size, which one of them could keep alive uncounted.
constexpr std::size_t kMinInPlaceBytes = 8192;

bool keepsBlocksOf(const v1::Envelope& event, const InputRules& rules) {
  return rules.keepBlocks && event.event() % rules.keepEvery == 0;
}

bool readsInPlace(const Message& message, const InputRules& rules) {
  return !keepsBlocksOf(message.envelope, rules) && message.body.size() > kMinInPlaceBytes;
}

/// One allocation then holds an event that comes in one message.
google::protobuf::ArenaOptions arenaFor(const Message& message, const RunLayout& layout, const InputRules& rules) {
  google::protobuf::ArenaOptions options;
  if (!readsInPlace(message, rules) && message.body.size() <= rules.maxMessageBytes) {
    options.start_block_size = message.body.size() + (layout.sliceCount + 1) * kBlockObjectBytes;
  }
  return options;
}

/// A simulation may leave a column out.
bool hasEvenColumns(const v1::Truth& truth) {
  const auto even = [](const auto& key, const auto&... columns) {
    return ((columns.empty() || columns.size() == key.size()) && ...);
  };
  const v1::Particles& p = truth.particles();
  return even(truth.cluster(), truth.particle(), truth.second_particle()) &&
         even(p.id(), p.pdg(), p.charge(), p.primary(), p.vx(), p.vy(), p.vz(), p.px(), p.py(), p.pz(), p.first_slice(),
              p.first_row(), p.first_y(), p.first_z(), p.first_px(), p.first_py(), p.first_pz(), p.collision(),
              p.time());
}

/// A body that cannot be read has none.
bool hasBlocks(const Message& message) {
  for (std::size_t i = 0; i < message.bodyCount(); ++i) {
    const std::optional<InputFields> fields = splitBody(message.bodyAt(i).view(), kMaxBlocksPerEvent);
    if (fields && !fields->blocks.empty()) return true;
  }
  return false;
}

}  // namespace

BuiltEvent::BuiltEvent(const Message& first, std::shared_ptr<const RunLayout> layout, const InputRules& rules)
    : rules_(rules),
      envelope_(first.envelope),
      conditions_(first, rules.detector),
      arena_(arenaFor(first, *layout, rules)),
      tally_(std::move(layout)),
      wanted_(rules.slices.value_or(SliceSpan::all(rules.detector.sliceCount()))),
      clustersOfSlice_(rules.detector.sliceCount()) {}

bool BuiltEvent::keepsBlocks() const { return keepsBlocksOf(envelope_, rules_); }

std::vector<std::uint32_t> BuiltEvent::add(const Message& message) {
  missingContributions_.reset();
  if (!message.envelope.whole_event()) contributions_.emplace();
  takeMessage(message);
  return std::exchange(contributions_, {}).value_or(std::vector<std::uint32_t>());
}

std::vector<v1::Refusal> BuiltEvent::addAndClose(const Message& message) {
  lateRefusals_.emplace();
  add(message);
  close();
  return std::exchange(lateRefusals_, {}).value_or(std::vector<v1::Refusal>());
}

void BuiltEvent::takeMessage(const Message& message) {
  columns_.reserve(clustersOfSlice_.size());
  origins_.reserve(clustersOfSlice_.size());
  unchecked_.reserve(clustersOfSlice_.size());
  ++messages_;
  conditions_.add(message);
  if (envelope_.timestamp_ns() == 0) envelope_.set_timestamp_ns(message.envelope.timestamp_ns());
  for (std::size_t i = 0; i < message.bodyCount(); ++i) {
    if (!takeBody(message, message.bodyAt(i))) return;
  }
}

bool BuiltEvent::takeBody(const Message& message, const Bytes& body) {
  const auto refuseBody = [&](v1::RefusalReason reason, std::string text) {
    refuse(makeRefusal(reason, std::move(text)));
    return false;
  };
  if (const std::uint64_t size = sizeAsSent(body); size > rules_.maxMessageBytes) {
    return refuseBody(v1::REFUSAL_REASON_TOO_LARGE,
                      fmt::format("the body has {} bytes, and max_message_bytes is {}", size, rules_.maxMessageBytes));
  }
  const std::optional<InputFields> fields = splitBody(body.view(), kMaxBlocksPerEvent);
  if (!fields) return refuseBody(v1::REFUSAL_REASON_MALFORMED, "the body is not a valid tpctrack.v1.Event");
  if (std::max(tally_.blocks() + fields->blocks.size(), fields->longest) > kMaxBlocksPerEvent) {
    return refuseBody(v1::REFUSAL_REASON_TOO_LARGE,
                      fmt::format("the event has more than {} blocks", kMaxBlocksPerEvent));
  }
  if (rules_.mergesSettings) {
    if (!takeSliceResult(message, *fields)) return false;
  } else if (message.topic() == v1::TOPIC_RESULTS && &body == &message.body && !hasBlocks(message)) {
    return refuseBody(v1::REFUSAL_REASON_UNSUPPORTED, "the message holds results without their clusters");
  }
  if ((fields->bz && !takeField(*fields->bz)) || !takeReadout(fields->readouts)) return false;

  bool allNew = true;
  // A merger looks its segments' clusters up, and trusts them not to change meanwhile.
  const bool inPlace = body.size() > kMinInPlaceBytes && !(rules_.mergesSettings && isBorrowed(body));
  hasBorrowedBody_ = hasBorrowedBody_ || isBorrowed(body);
  const std::size_t blocksBefore = blocksInPlace_;
  const std::uint32_t clustersBefore = summary_.clusters();
  const std::uint32_t refusalsBefore = summary_.refusal_count();
  v1::ClusterBlock head;
  for (const std::string_view block : fields->blocks) allNew = takeBlock(block, inPlace ? &head : nullptr) && allNew;
  if (blocksInPlace_ > blocksBefore && columns_.size() + pads_.size() > 0) {
    bodies_.push_back(body);
    bodyBytes_ += body.size();
  }
  const std::uint32_t carried = summary_.clusters() - clustersBefore;
  if (rules_.mergesSettings && summary_.refusal_count() == refusalsBefore &&
      carried != sliceResults_.statedClusters()) {
    addSuspicion(fmt::format("the result of {} counts {} clusters, and carries {}", wanted_.text(),
                             sliceResults_.statedClusters(), carried),
                 summary_);
  }
  if (!allNew) {
    rules_.onDuplicate(envelope_);
    return false;
  }
  for (const std::string_view truth : fields->truths) takeTruth(truth);
  return true;
}

bool BuiltEvent::takeSliceResult(const Message& message, const InputFields& fields) {
  std::optional<v1::Refusal> refusal;
  wanted_ = message.slices();
  if (contributions_ && message.envelope.has_slices() && wanted_.fits(rules_.detector.sliceCount())) {
    for (std::uint32_t slice = wanted_.first; slice <= wanted_.last; ++slice) contributions_->push_back(slice);
  }
  if (message.topic() != v1::TOPIC_RESULTS || !message.envelope.has_slices()) {
    refusal = makeRefusal(v1::REFUSAL_REASON_UNSUPPORTED, "the role merge takes only results of the role slices");
  } else if (!wanted_.fits(rules_.detector.sliceCount())) {
    refusal = makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY, "the detector does not have " + wanted_.text());
  } else if (const SliceSet repeated = sliceResults_.covered() & wanted_.set(); repeated == wanted_.set()) {
    rules_.onDuplicate(envelope_);
    return false;
  } else if (repeated.any()) {
    refusal = makeRefusal(v1::REFUSAL_REASON_BAD_IDENTITY, wanted_.text() + " overlap those of another result");
  } else {
    const std::string_view summary = fields.summaries.empty() ? "" : fields.summaries.back();
    refusal = sliceResults_.add(wanted_, {fields.sliceOutputs, summary, !fields.blocks.empty()}, *rules_.mergesSettings,
                                summary_);
  }
  if (refusal) refuse(*refusal);
  return !refusal;
}

bool BuiltEvent::complete() const {
  return rules_.mergesSettings ? sliceResults_.covered().count() == clustersOfSlice_.size() : tally_.complete();
}

void BuiltEvent::refuse(const v1::Refusal& refusal) {
  listRefusal(refusal);
  lateRefusals_ ? lateRefusals_->push_back(refusal) : rules_.onRefusal(envelope_, refusal);
}

void BuiltEvent::listRefusal(const v1::Refusal& refusal) {
  summary_.set_flags(summary_.flags() | v1::EVENT_FLAG_REFUSED_INPUT);
  summary_.set_refusal_count(summary_.refusal_count() + 1);
  if (summary_.refusals_size() < kMaxListedRefusals) *summary_.add_refusals() = refusal;
}

void BuiltEvent::markLate() {
  isLate_ = true;
  addSuspicion(kLateEventText, summary_);
}

void BuiltEvent::checkIds() {
  if (const std::optional<std::uint32_t> id = findRepeatedId(columns_, pads_)) {
    addSuspicion(fmt::format("two clusters have the id {}, so lists of ids are ambiguous", *id), summary_);
  }
}

void BuiltEvent::close() {
  conditions_.checkEffect(columns_, summary_);
  if (const std::optional<std::string> shared = tally_.findSharedSlice()) addSuspicion(*shared, summary_);
  checkReadout();
  if (complete()) return;
  summary_.set_flags(summary_.flags() | v1::EVENT_FLAG_INCOMPLETE);
  listMissing(summary_);
}

const std::vector<std::uint32_t>& BuiltEvent::missingContributions() const {
  if (missingContributions_) return *missingContributions_;
  v1::Summary summary;
  listMissing(summary);
  std::vector<std::uint32_t>& missing = missingContributions_.emplace();
  for (const v1::MissingBlocks& blocks : summary.missing()) {
    missing.push_back(contributionsAreSources() ? blocks.source() : blocks.slice());
  }
  std::ranges::sort(missing);
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());
  missing.shrink_to_fit();
  return missing;
}

void BuiltEvent::listMissing(v1::Summary& summary) const {
  if (!rules_.mergesSettings) return tally_.listMissing(summary);
  for (std::uint32_t slice = 0; slice < clustersOfSlice_.size(); ++slice) {
    if (!sliceResults_.covered()[slice]) summary.add_missing()->set_slice(slice);
  }
}

std::optional<EventInput> BuiltEvent::input() const {
  if (objection() != nullptr) return std::nullopt;
  EventInput input;
  input.bz = bz_.value();
  input.distortions = conditions_.distortions();
  input.readout = readoutInForce();
  // Those of a time frame are all empty.
  if (!input.readout.isContinuous) input.blocks = columns_;
  input.padBlocks = pads_;
  input.merge = !rules_.slices;
  input.findSegments = !rules_.mergesSettings;
  input.segments = sliceResults_.segments().records;
  input.segmentClusterIds = sliceResults_.segments().clusterIds;
  return input;
}

const char* BuiltEvent::objection() const {
  if (conditions_.objection() != nullptr) return conditions_.objection();
  if (objection_) return objection_->c_str();
  if (rules_.dropIncomplete && (summary_.flags() & v1::EVENT_FLAG_INCOMPLETE) != 0)
    return "incomplete events are dropped";
  return bz_ ? nullptr : "no message gave a usable field, bz";
}

void BuiltEvent::copyBlocksTo(v1::Event& event) const {
  if (!keepsBlocks()) return;
  for (const v1::ClusterBlock* block : blocks_) *event.add_blocks() = *block;
  for (const PadOrigin& origin : padOrigins_) {
    if (origin.parsed != nullptr) {
      *event.add_blocks() = *origin.parsed;
    } else {
      static_cast<void>(event.add_blocks()->ParseFromArray(origin.bytes.data(), static_cast<int>(origin.bytes.size())));
    }
  }
}

std::size_t BuiltEvent::bytes() const {
  return bodyBytes_ + arena_.SpaceAllocated() + tally_.blocks() * kBlockEntryBytes + sliceResults_.bytes() +
         conditions_.bytes();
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

void BuiltEvent::takeTruth(std::string_view bytes) {
  if (!rules_.keepTruth || envelope_.event() % rules_.keepEvery != 0) return;
  if (rules_.mergesSettings && !truthHashes_.insert(std::hash<std::string_view>()(bytes)).second) return;
  auto* truth = v1::Truth::default_instance().New(&arena_);
  if (!truth->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    refuse(makeRefusal(v1::REFUSAL_REASON_MALFORMED, "the truth is not a valid tpctrack.v1.Truth"));
  } else if (!hasEvenColumns(*truth)) {
    refuse(makeRefusal(v1::REFUSAL_REASON_MALFORMED, "the columns of the truth differ in length"));
  } else {
    truths_.push_back(truth);
  }
}

}  // namespace tpctrack
