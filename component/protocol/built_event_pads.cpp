#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "component/protocol/built_event.hpp"
#include "component/protocol/pad_block.hpp"
#include "component/protocol/refusal.hpp"

namespace tpctrack {
namespace {

std::string readoutText(const v1::Readout& readout) {
  const std::string kind = readout.continuous() ? fmt::format("a frame of {} bins", readout.frame_bins())
                                                : fmt::format("a trigger at bin {}", readout.trigger_time());
  return fmt::format("{} at {} cm a bin", kind, readout.drift_velocity());
}

template <class Value>
bool haveSameValues(const Value* first, const Value* second, std::size_t count) {
  return count == 0 || std::memcmp(first, second, count * sizeof(Value)) == 0;
}

bool haveSamePads(const PadBlock& a, const PadBlock& b) {
  if (a.count != b.count || a.rows != b.rows || a.hasFlags != b.hasFlags) return false;
  if (!haveSameValues(a.rowCounts, b.rowCounts, a.rows) || !haveSameValues(a.clusters, b.clusters, a.count))
    return false;
  return a.id == nullptr || b.id == nullptr ? a.id == b.id && a.firstId == b.firstId
                                            : haveSameValues(a.id, b.id, a.count);
}

}  // namespace

std::optional<v1::Readout> BuiltEvent::readout() const {
  if (!readout_ && pads_.empty()) return std::nullopt;
  return packReadout(readoutInForce());
}

Readout BuiltEvent::readoutInForce() const {
  return conditions_.overlay(unpackReadout(readout_.value_or(v1::Readout())));
}

bool BuiltEvent::takeReadout(std::span<const std::string_view> fields) {
  if (fields.empty()) return true;
  v1::Readout readout;
  for (const std::string_view bytes : fields) {
    if (readout.MergeFromString(std::string(bytes))) continue;
    refuse(makeRefusal(v1::REFUSAL_REASON_MALFORMED, "the readout is not a valid tpctrack.v1.Readout"));
    return false;
  }
  // Unknown fields go, since no limit would count them.
  readout = packReadout(unpackReadout(readout));
  // As bytes, so that a NaN equals itself and is refused for what it is.
  if (readout_ && readout_->SerializeAsString() != readout.SerializeAsString()) {
    refuse(
        makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, fmt::format("one message gives the readout as {}, and another as {}",
                                                              readoutText(*readout_), readoutText(readout))));
    return false;
  }
  readout_ = std::move(readout);
  return true;
}

std::optional<v1::Refusal> BuiltEvent::takePads(const v1::ClusterBlock& block, const std::optional<PadBlock>& packed,
                                                std::string_view bytes) {
  if (std::optional<std::string> fault = packed ? std::nullopt : findPadColumnFault(block)) {
    return makeRefusal(v1::REFUSAL_REASON_MALFORMED, std::move(*fault));
  }
  const PadBlock pads = packed ? *packed : viewPads(block);
  if (readout_ && !readout_->continuous()) {
    if (std::optional<v1::Refusal> refusal = checkSize(pads.slice, pads.count)) return refusal;
  } else if (summary_.clusters() + pads.count > rules_.maxFrameClusters) {
    // Tracking what has come would take long, and give whichever slices came first.
    refuseWhole(v1::REFUSAL_REASON_TOO_LARGE,
                fmt::format("the time frame has more than max_frame_clusters, {}", rules_.maxFrameClusters));
    dropClusters();
    return std::nullopt;
  }
  pads_.push_back(pads);
  padOrigins_.push_back(
      {{block.slice(), block.source(), block.part()}, packed ? nullptr : &block, packed ? bytes : std::string_view()});
  clustersOfSlice_[pads.slice] += pads.count;
  summary_.set_clusters(summary_.clusters() + pads.count);
  return std::nullopt;
}

bool BuiltEvent::holdsOtherPads(const v1::ClusterBlock& block, const std::optional<PadBlock>& packed,
                                const PadBlock& earlier) {
  if (!holdsPads(block) || (!packed && findPadColumnFault(block))) return true;
  return !haveSamePads(earlier, packed ? *packed : viewPads(block));
}

void BuiltEvent::checkReadout() {
  const Readout readout = readoutInForce();
  if (objection_ || (pads_.empty() && !readout.isContinuous)) return;
  const auto plain = std::ranges::find_if(columns_, [](const ClusterColumns& block) { return block.count > 0; });
  if (const std::optional<std::string> fault = findFault(readout, rules_.detector)) {
    refuseWhole(v1::REFUSAL_REASON_BAD_VALUE, *fault);
  } else if (readout.isContinuous && plain != columns_.end()) {
    refusePositions(plain->slice);
  } else if (!readout.isContinuous && summary_.clusters() > rules_.maxClusters) {
    refuseWhole(v1::REFUSAL_REASON_TOO_LARGE, fmt::format("the event has more than {} clusters", rules_.maxClusters));
  }
}

void BuiltEvent::refusePositions(std::uint32_t slice) {
  refuseWhole(v1::REFUSAL_REASON_UNSUPPORTED,
              fmt::format("slice {} has clusters by x, y and z, which a time frame cannot have", slice));
}

void BuiltEvent::refuseWhole(v1::RefusalReason reason, const std::string& cause) {
  objection_ = cause;
  refuse(makeRefusal(reason, cause));
}

void BuiltEvent::dropClusters() {
  blocks_.clear();
  columns_.clear();
  unchecked_.clear();
  origins_.clear();
  pads_.clear();
  padOrigins_.clear();
  indexOfBlock_.clear();
  indexOfPads_.clear();
  for (const Bytes& body : bodies_) bodyBytes_ -= body.size();
  bodies_.clear();
  summary_.set_clusters(0);
}

void BuiltEvent::copyBorrowedPads() {
  for (std::size_t i = 0; hasBorrowedBody_ && i < pads_.size(); ++i) {
    std::string_view& bytes = padOrigins_[i].bytes;
    if (bytes.empty()) continue;
    const Bytes& copy =
        bodies_.emplace_back(Bytes::make(bytes.size(), [&](char* to) { bytes.copy(to, bytes.size()); }));
    const auto move = [&]<class Value>(const Value*& column) {
      if (column == nullptr) return;
      column = reinterpret_cast<const Value*>(copy.data() + (reinterpret_cast<const char*>(column) - bytes.data()));
    };
    move(pads_[i].rowCounts);
    move(pads_[i].clusters);
    move(pads_[i].id);
    bytes = copy.view();
  }
}

void BuiltEvent::dropBadPadBlocks(std::vector<v1::Refusal>& refusals) {
  const Readout readout = readoutInForce();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < pads_.size(); ++i) {
    std::optional<std::string> fault = findFault(pads_[i], rules_.detector, readout);
    if (!fault) {
      pads_[kept] = pads_[i];
      padOrigins_[kept++] = padOrigins_[i];
      continue;
    }
    v1::Refusal& refusal = refusals.emplace_back(makeRefusal(v1::REFUSAL_REASON_BAD_VALUE, std::move(*fault)));
    const auto& [slice, source, part] = padOrigins_[i].identity;
    refusal.set_source(source);
    refusal.set_slice(slice);
    listRefusal(refusal);
    summary_.set_clusters(summary_.clusters() - pads_[i].count);
  }
  pads_.resize(kept);
  padOrigins_.resize(kept);
}

}  // namespace tpctrack
