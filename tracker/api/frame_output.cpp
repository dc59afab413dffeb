#include "tracker/api/frame_output.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tracker/records/track_delay.hpp"

namespace tpctrack {
namespace {

/// Gives the items that it has added.
template <class T>
std::span<T> extend(std::vector<T>& all, std::span<const T> more) {
  all.insert(all.end(), more.begin(), more.end());
  return std::span(all).last(more.size());
}

/// Sorts them, and gives each one's new index by its old one.
template <class T, class Key>
std::vector<int> sortBy(std::vector<T>& items, Key T::*key) {
  std::vector<Key> keys(items.size());
  std::ranges::transform(items, keys.begin(), key);
  std::vector<int> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) { return keys[index]; });
  std::vector<int> newIndex(items.size());
  for (int rank = 0; rank < std::ssize(order); ++rank) newIndex[order[rank]] = rank;
  // In place, cycle by cycle, as the segments of a long frame take much memory.
  for (int start = 0; start < std::ssize(order); ++start) {
    const T first = items[start];
    int rank = start;
    for (; order[rank] != start; rank = std::exchange(order[rank], rank)) items[rank] = items[order[rank]];
    items[rank] = first;
    order[rank] = rank;
  }
  return newIndex;
}

}  // namespace

void FrameOutput::start(std::uint64_t clusters) {
  const auto clear = [](auto&... lists) { (lists.clear(), ...); };
  clear(segments_, segmentClusterIds_, tracks_, trackClusterIds_, trackClusterFlags_, residuals_, collisions_,
        exceededLimits_, stages_);
  whole_ = {};
  whole_.windows = 0;
  clusters_ = clusters;
}

void FrameOutput::add(const EventOutput& window, bool isOnly, TaskSharer& sharer) {
  if (isOnly) {
    whole_ = window;
    stages_.assign(window.stages.begin(), window.stages.end());
  } else {
    append(window, sharer);
  }
  for (const std::string_view limit : window.exceededLimits) noteLimit(limit);
}

void FrameOutput::noteLimit(std::string_view name) {
  if (std::ranges::count(exceededLimits_, name) == 0) exceededLimits_.push_back(name);
}

void FrameOutput::appendSegments(const EventOutput& window) {
  // More than collisions give, so that no list is moved as it grows. Pages that stay unused cost nothing.
  segments_.reserve(clusters_ / 32);
  segmentClusterIds_.reserve(clusters_);
  const auto segmentsBefore = static_cast<int>(segments_.size());
  for (Segment& segment : extend(segments_, window.segments)) {
    segment.firstCluster += segmentClusterIds_.size();
    if (segment.parent != kernels::kNone) segment.parent += segmentsBefore;
  }
  extend(segmentClusterIds_, window.segmentClusterIds);
}

void FrameOutput::appendTracks(const EventOutput& window) {
  tracks_.reserve(clusters_ / 64);
  trackClusterIds_.reserve(clusters_);
  trackClusterFlags_.reserve(clusters_);
  if (!window.residuals.empty()) residuals_.reserve(clusters_);
  const auto collisionsBefore = static_cast<int>(collisions_.size());
  for (Track& track : extend(tracks_, window.tracks)) {
    track.firstCluster += trackClusterIds_.size();
    if (track.collision >= 0) {
      track.collision += collisionsBefore;
    } else if (track.collision != kernels::kNone) {
      track.collision = collisionsBefore - 1 - (kernels::earlierCollision(0) - track.collision);
      ++collisions_[track.collision].trackCount;
    }
  }
  extend(trackClusterIds_, window.trackClusterIds);
  extend(trackClusterFlags_, window.trackClusterFlags);
  extend(residuals_, window.residuals);
  extend(collisions_, window.collisions);
}

void FrameOutput::append(const EventOutput& window, TaskSharer& sharer) {
  sharer.share(2, [&](int task) { task == 0 ? appendTracks(window) : appendSegments(window); });
  ++whole_.windows;
  stages_.resize(window.stages.size(), {});
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    const StageTime& stage = window.stages[i];
    stages_[i] = {stage.name, stages_[i].seconds + stage.seconds,
                  stages_[i].laneFill + (stage.laneFill - stages_[i].laneFill) / whole_.windows};
  }
  whole_.retries = std::max(whole_.retries, window.retries);
  whole_.failedFits += window.failedFits;
  whole_.backend = window.backend;
  whole_.seconds += window.seconds;
  whole_.serialSeconds += window.serialSeconds;
}

EventOutput FrameOutput::finish() {
  if (whole_.windows > 1) {
    sortSegments();
    sortCollisions();
    whole_.segments = segments_;
    whole_.segmentClusterIds = segmentClusterIds_;
    whole_.tracks = tracks_;
    whole_.trackClusterIds = trackClusterIds_;
    whole_.trackClusterFlags = trackClusterFlags_;
    whole_.residuals = residuals_;
    whole_.collisions = collisions_;
  }
  whole_.exceededLimits = exceededLimits_;
  whole_.stages = stages_;
  return whole_;
}

void FrameOutput::sortSegments() {
  const std::vector<int> newIndex = sortBy(segments_, &Segment::slice);
  for (Segment& segment : segments_) {
    if (segment.parent != kernels::kNone) segment.parent = newIndex[segment.parent];
  }
}

/// Two that lie at a seam may have changed places.
void FrameOutput::sortCollisions() {
  if (std::ranges::is_sorted(collisions_, {}, &Collision::time)) return;
  const std::vector<int> newIndex = sortBy(collisions_, &Collision::time);
  for (Track& track : tracks_) {
    if (track.collision != kernels::kNone) track.collision = newIndex[track.collision];
  }
}

}  // namespace tpctrack
