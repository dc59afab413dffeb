#include "component/protocol/result_parts.hpp"

#include "component/protocol/field_reader.hpp"
#include "component/protocol/field_writer.hpp"
#include "component/protocol/selection.hpp"
#include "component/protocol/shared_pool.hpp"
#include "tpctrack/v1/event.pb.h"

namespace tpctrack {
namespace {

/// 0 for a field that always stays.
unsigned partOf(int field) {
  if (field == v1::Event::kBlocksFieldNumber) return kPartClusters;
  if (field == v1::Event::kTruthFieldNumber) return kPartTruth;
  if (field == v1::Event::kSliceOutputsFieldNumber) return kPartSliceOutputs;
  if (field == v1::Event::kCompactTracksFieldNumber) return kPartCompactTracks;
  return field == v1::Event::kTracksFieldNumber ? kPartTracks : 0U;
}

bool isClusterList(unsigned part, int field) {
  if (part == kPartSliceOutputs) return field == v1::SliceOutput::kClusterIdFieldNumber;
  if (part == kPartCompactTracks) return field == v1::CompactTracks::kClusterStepsFieldNumber;
  return field == v1::Tracks::kClusterIdFieldNumber || field == v1::Tracks::kClusterFlagsFieldNumber ||
         field == v1::Tracks::kResidualsFieldNumber;
}

template <class Put>
Bytes bytesOf(Put put, SharedPool* pool = nullptr) {
  return makeBody(pool, FieldCounter::sizeOf(put), [&](char* to) {
    FieldWriter writer(reinterpret_cast<std::uint8_t*>(to));
    put(writer);
  });
}

/// The ResultPart bits of its fields.
unsigned partsIn(const Bytes& body) {
  unsigned parts = 0;
  FieldReader fields(body.view());
  while (const std::optional<WireField> field = fields.next()) parts |= partOf(field->number);
  return parts;
}

}  // namespace

Bytes selectParts(const Bytes& body, unsigned parts, SharedPool* pool) {
  const auto put = [&](auto& event) {
    FieldReader fields(body.view());
    while (const std::optional<WireField> field = fields.next()) {
      const unsigned part = partOf(field->number);
      if ((part & ~parts) != 0) continue;
      if ((part & (kPartSliceOutputs | kTrackForms)) == 0 || (parts & kPartClusterLists) != 0) {
        event.raw(field->bytes);
        continue;
      }
      event.message(field->number, [&](auto& table) {
        FieldReader columns(field->contents);
        while (const std::optional<WireField> column = columns.next()) {
          if (!isClusterList(part, column->number)) table.raw(column->bytes);
        }
      });
    }
  };
  return bytesOf(put, pool);
}

Message selectParts(const Message& result, unsigned parts, SharedPool* pool) {
  const auto select = [&](const Bytes& body) {
    const bool staysWhole = (partsIn(body) & ~parts) == 0 && (parts & kPartClusterLists) != 0;
    return staysWhole ? body : selectParts(body, parts, pool);
  };
  Message selected{result.envelope, select(result.body), result.distortions};
  for (const Bytes& more : result.moreBodies) {
    if ((partsIn(more) & parts) != 0) selected.moreBodies.push_back(select(more));
  }
  return selected;
}

Bytes replaceSummary(const Bytes& body, const v1::Summary& summary) {
  const std::string serialised = summary.SerializeAsString();
  return bytesOf([&](auto& event) {
    FieldReader fields(body.view());
    while (const std::optional<WireField> field = fields.next()) {
      if (field->number != v1::Event::kSummaryFieldNumber) event.raw(field->bytes);
    }
    event.message(v1::Event::kSummaryFieldNumber, [&](auto& contents) { contents.raw(serialised); });
  });
}

}  // namespace tpctrack
