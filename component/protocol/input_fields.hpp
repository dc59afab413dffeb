// The fields of a v1::Event that a daemon reads, still serialised.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <string_view>
#include <vector>

#include "component/protocol/field_reader.hpp"
#include "component/protocol/packed_block.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {

struct InputFields {
  std::optional<float> bz;
  std::vector<std::string_view> blocks;
  std::vector<std::string_view> truths;
  std::vector<std::string_view> sliceOutputs;
  std::vector<std::string_view> summaries;
  std::vector<std::string_view> readouts;
  /// The length of the longest list.
  std::size_t longest = 0;

  std::vector<std::string_view>* listOf(int field) {
    if (field == v1::Event::kBlocksFieldNumber) return &blocks;
    if (field == v1::Event::kTruthFieldNumber) return &truths;
    if (field == v1::Event::kSliceOutputsFieldNumber) return &sliceOutputs;
    if (field == v1::Event::kReadoutFieldNumber) return &readouts;
    return field == v1::Event::kSummaryFieldNumber ? &summaries : nullptr;
  }
};

/// Nothing for a faulty body. It stops once a list is longer than `limit`.
/// Parsing the body in one call would let one malformed block spoil the others, and would spend memory on every block,
/// and on truth and results that nobody wants, before any limit could be checked.
inline std::optional<InputFields> splitBody(std::string_view body, std::size_t limit) {
  FieldReader reader(body);
  InputFields fields;
  while (const std::optional<WireField> field = reader.next()) {
    auto* list = fields.listOf(field->number);
    if (list != nullptr && field->type == WireType::kDelimited) {
      list->push_back(field->contents);
      if (list == &fields.blocks) prefetchPackedBlock(field->contents);
      fields.longest = std::max(fields.longest, list->size());
      if (fields.longest > limit) return fields;
    } else if (field->number == v1::Event::kBzFieldNumber && field->type == WireType::kFixed32) {
      fields.bz = std::bit_cast<float>(static_cast<std::uint32_t>(field->value));
    }
  }
  if (!reader.reachedEnd()) return std::nullopt;
  return fields;
}

}  // namespace tpctrack
