#include "component/protocol/packed_block.hpp"

#include <algorithm>
#include <array>

#include "component/protocol/field_reader.hpp"

namespace tpctrack {
namespace {

using Block = v1::ClusterBlock;
/// id, row, x, y, z and charge.
using PackedColumns = std::array<std::string_view, 6>;

static_assert(Block::kChargeFieldNumber - Block::kIdFieldNumber + 1 == PackedColumns().size());
constexpr std::size_t kValueBytes = 4;

bool setNumber(int field, std::uint32_t value, Block& head) {
  if (field == Block::kSourceFieldNumber) head.set_source(value);
  if (field == Block::kSliceFieldNumber) head.set_slice(value);
  if (field == Block::kPartFieldNumber) head.set_part(value);
  if (field == Block::kPartsFieldNumber) head.set_parts(value);
  return field >= Block::kSourceFieldNumber && field <= Block::kPartsFieldNumber;
}

std::optional<PackedColumns> findColumns(std::string_view bytes, Block& head, std::string_view& flags) {
  FieldReader reader(bytes);
  PackedColumns columns;
  while (const std::optional<WireField> field = reader.next()) {
    if (field->type == WireType::kVarint) {
      if (!setNumber(field->number, static_cast<std::uint32_t>(field->value), head)) return std::nullopt;
      continue;
    }
    if (field->number == Block::kReadoutFlagsFieldNumber && field->type == WireType::kDelimited) {
      flags = field->contents;
      continue;
    }
    const auto index = static_cast<std::size_t>(field->number - Block::kIdFieldNumber);
    if (field->type != WireType::kDelimited || index >= columns.size() || !columns[index].empty()) return std::nullopt;
    columns[index] = field->contents;
  }
  if (!reader.reachedEnd()) return std::nullopt;
  return columns;
}

bool setPadNumber(int field, std::uint64_t value, Block& head) {
  if (field == Block::kEncodingFieldNumber) {
    head.set_encoding(v1::COLUMN_ENCODING_PADS);
    return value == v1::COLUMN_ENCODING_PADS;
  }
  if (field == Block::kFirstIdFieldNumber) head.set_first_id(static_cast<std::uint32_t>(value));
  if (field == Block::kHasPadFlagsFieldNumber) head.set_has_pad_flags(value != 0);
  return field == Block::kFirstIdFieldNumber || field == Block::kHasPadFlagsFieldNumber ||
         setNumber(field, static_cast<std::uint32_t>(value), head);
}

struct PadColumns {
  std::string_view id;
  std::string_view rowCounts;
  std::string_view clusters;

  std::string_view* of(int field) {
    if (field == Block::kIdFieldNumber) return &id;
    if (field == Block::kRowCountsFieldNumber) return &rowCounts;
    return field == Block::kPadClustersFieldNumber ? &clusters : nullptr;
  }
};

std::optional<PadColumns> findPadColumns(std::string_view bytes, Block& head) {
  FieldReader reader(bytes);
  PadColumns columns;
  while (const std::optional<WireField> field = reader.next()) {
    if (field->type == WireType::kVarint) {
      if (!setPadNumber(field->number, field->value, head)) return std::nullopt;
      continue;
    }
    std::string_view* column = columns.of(field->number);
    if (field->type != WireType::kDelimited || column == nullptr || !column->empty()) return std::nullopt;
    *column = field->contents;
  }
  if (!reader.reachedEnd() || head.encoding() != v1::COLUMN_ENCODING_PADS) return std::nullopt;
  return columns;
}

}  // namespace

std::optional<PadBlock> viewPackedPads(std::string_view bytes, v1::ClusterBlock& head) {
  head.Clear();
  const std::optional<PadColumns> columns = findPadColumns(bytes, head);
  if (!columns) return std::nullopt;
  const auto& [id, rowCounts, clusters] = *columns;
  const std::size_t count = clusters.size() / sizeof(PadCluster);
  if (clusters.size() % sizeof(PadCluster) != 0 || rowCounts.size() % kValueBytes != 0 ||
      (!id.empty() && id.size() != count * kValueBytes)) {
    return std::nullopt;
  }
  return PadBlock{.slice = head.slice(),
                  .count = static_cast<std::uint32_t>(count),
                  .rowCounts = reinterpret_cast<const std::uint32_t*>(rowCounts.data()),
                  .rows = static_cast<std::uint32_t>(rowCounts.size() / kValueBytes),
                  .clusters = reinterpret_cast<const PadCluster*>(clusters.data()),
                  .id = id.empty() ? nullptr : reinterpret_cast<const std::uint32_t*>(id.data()),
                  .firstId = head.first_id(),
                  .hasFlags = head.has_pad_flags()};
}

void prefetchPackedBlock(std::string_view bytes) {
  constexpr std::size_t kColumns = PackedColumns().size();
  // They are of one length.
  for (std::size_t i = 1; i < kColumns; ++i) __builtin_prefetch(bytes.data() + i * bytes.size() / kColumns);
}

std::optional<ClusterColumns> viewPackedBlock(std::string_view bytes, v1::ClusterBlock& head) {
  head.Clear();
  std::string_view flags;
  const std::optional<PackedColumns> columns = findColumns(bytes, head, flags);
  if (!columns) return std::nullopt;
  const auto& [id, row, x, y, z, charge] = *columns;
  const std::size_t size = id.size();
  const auto differs = [&](std::string_view column) { return column.size() != size; };
  if (size % kValueBytes != 0 || std::ranges::any_of(*columns, differs)) {
    return std::nullopt;
  }
  const auto whole = [](std::string_view column) { return reinterpret_cast<const std::uint32_t*>(column.data()); };
  const auto real = [](std::string_view column) { return reinterpret_cast<const float*>(column.data()); };
  const auto count = static_cast<std::uint32_t>(size / kValueBytes);
  if (!flags.empty() && flags.size() != count) return std::nullopt;
  const auto* flagBytes = flags.empty() ? nullptr : reinterpret_cast<const std::uint8_t*>(flags.data());
  return ClusterColumns{head.slice(), count, whole(id), whole(row), real(x), real(y), real(z), real(charge), flagBytes};
}

}  // namespace tpctrack
