#include "component/protocol/result_bodies.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "component/protocol/convert.hpp"
#include "component/protocol/shared_pool.hpp"

namespace tpctrack {
namespace {

/// For the field, the readout, tags and a usual summary. The summary's own size differs from run to run, and must not
/// decide where a result is cut.
constexpr std::size_t kBodyOverheadBytes = 1U << 14U;
/// The tag and length of a block or a piece of truth.
constexpr std::size_t kEntryOverheadBytes = 8;

/// Calls `take(first, count)` for runs of items that each fit into `budget` bytes or hold a single item, and once if
/// there are none.
template <class SizeOf, class Take>
void forEachRun(std::size_t items, std::size_t budget, SizeOf sizeOf, Take take) {
  std::size_t first = 0;
  for (std::size_t i = 0, bytes = 0; i < items; ++i) {
    const std::size_t size = sizeOf(i);
    if (i > first && bytes + size > budget) {
      take(first, i - first);
      first = i;
      bytes = 0;
    }
    bytes += size;
  }
  take(first, items - first);
}

/// Upper bounds: a record takes no more on the wire than in memory.
class WireSizes {
 public:
  explicit WireSizes(const ResultContents& contents)
      : contents_(contents),
        idBytes_((contents.parts & kPartClusterLists) != 0 ? sizeof(std::uint32_t) : 0),
        trackEntryBytes_(idBytes_ == 0 ? 0
                                       : idBytes_ + 1 + (contents.output.residuals.empty() ? 0 : sizeof(Residual))) {}

  [[nodiscard]] std::size_t tracks() const {
    return (contents_.parts & kTrackForms) != 0 ? contents_.output.tracks.size() : 0;
  }
  [[nodiscard]] std::size_t segments() const {
    return (contents_.parts & kPartSliceOutputs) != 0 ? contents_.output.segments.size() : 0;
  }
  /// The collisions go with the first track.
  [[nodiscard]] std::size_t ofTrack(std::size_t index) const {
    return static_cast<std::size_t>(std::popcount(contents_.parts & kTrackForms)) *
           (sizeof(Track) + trackEntryBytes_ * contents_.output.tracks[index].clusterCount +
            (index == 0 ? contents_.output.collisions.size_bytes() : 0));
  }
  [[nodiscard]] std::size_t ofSegment(std::size_t index) const {
    return sizeof(Segment) + idBytes_ * contents_.output.segments[index].clusterCount;
  }
  [[nodiscard]] std::size_t ofAll(const CarriedInput& input) const {
    std::size_t bytes = input.event.ByteSizeLong();
    for (const v1::Truth& truth : input.truths) bytes += truth.ByteSizeLong() + kEntryOverheadBytes;
    for (std::size_t i = 0; i < tracks(); ++i) bytes += ofTrack(i);
    for (std::size_t i = 0; i < segments(); ++i) bytes += ofSegment(i);
    return bytes;
  }

 private:
  const ResultContents& contents_;
  std::size_t idBytes_;
  std::size_t trackEntryBytes_;
};

/// Each body repeats `head`, the field and the readout.
void addOutputBodies(const v1::Event& head, const ResultContents& contents, const v1::Summary& summary,
                     std::size_t budget, std::vector<Bytes>& bodies) {
  const WireSizes sizes(contents);
  EventOutput some = contents.output;
  forEachRun(
      sizes.tracks(), budget, [&](std::size_t i) { return sizes.ofTrack(i); },
      [&](std::size_t first, std::size_t count) {
        some.tracks = contents.output.tracks.subspan(first, count);
        bodies.push_back(serialiseResult(head, some, contents.slices, first == 0 ? summary : v1::Summary(),
                                         contents.parts & ~kPartSliceOutputs, contents.pool));
        some.collisions = {};
      });
  if ((contents.parts & kPartSliceOutputs) == 0) return;
  forEachRun(
      sizes.segments(), budget, [&](std::size_t i) { return sizes.ofSegment(i); },
      [&](std::size_t first, std::size_t count) {
        some.segments = contents.output.segments.subspan(first, count);
        bodies.push_back(
            serialiseResult(head, some, contents.slices, {}, contents.parts & ~kTrackForms, contents.pool));
      });
}

/// The blocks are freed as their bodies are made.
void addBlockBodies(const v1::Event& head, google::protobuf::RepeatedPtrField<v1::ClusterBlock>& blocks,
                    std::size_t budget, std::vector<Bytes>& bodies) {
  if (blocks.empty()) return;
  forEachRun(
      blocks.size(), budget,
      [&](std::size_t i) { return blocks[static_cast<int>(i)].ByteSizeLong() + kEntryOverheadBytes; },
      [&](std::size_t first, std::size_t count) {
        v1::Event body = head;
        for (std::size_t i = first; i < first + count; ++i) body.add_blocks()->Swap(&blocks[static_cast<int>(i)]);
        bodies.push_back(serialise(body));
      });
}

}  // namespace

void writeBodies(CarriedInput input, const ResultContents& contents, const v1::Summary& summary,
                 std::size_t maxBodyBytes, Message& message) {
  const std::size_t budget = maxBodyBytes - std::min(kBodyOverheadBytes, maxBodyBytes / 2);
  if (!input.event.readout().continuous() || WireSizes(contents).ofAll(input) <= budget) {
    for (const v1::Truth& truth : input.truths) input.event.mutable_truth()->MergeFrom(truth);
    input.truths.clear();
    message.body =
        serialiseResult(input.event, contents.output, contents.slices, summary, contents.parts, contents.pool);
    return;
  }
  google::protobuf::RepeatedPtrField<v1::ClusterBlock> blocks;
  blocks.Swap(input.event.mutable_blocks());
  std::vector<Bytes> bodies;
  addOutputBodies(input.event, contents, summary, budget, bodies);
  addBlockBodies(input.event, blocks, budget, bodies);
  for (v1::Truth& truth : input.truths) {
    v1::Event body = input.event;
    body.mutable_truth()->Swap(&truth);
    bodies.push_back(serialise(body));
  }
  message.body = bodies.front();
  message.moreBodies.assign(bodies.begin() + 1, bodies.end());
  if (contents.pool != nullptr) message = contents.pool->share(std::move(message));
}

void joinBody(v1::Event body, v1::Event& earlier) {
  for (v1::ClusterBlock& block : *body.mutable_blocks()) earlier.add_blocks()->Swap(&block);
  body.clear_blocks();
  // Protobuf's merge would replace the flags, and list the slice outputs apart.
  if (body.has_tracks()) {
    earlier.mutable_tracks()->mutable_cluster_flags()->append(body.tracks().cluster_flags());
    body.mutable_tracks()->clear_cluster_flags();
  }
  if (body.slice_outputs_size() == 1 && earlier.slice_outputs_size() == 1) {
    earlier.mutable_slice_outputs(0)->MergeFrom(body.slice_outputs(0));
    body.clear_slice_outputs();
  }
  earlier.MergeFrom(body);
}

}  // namespace tpctrack
