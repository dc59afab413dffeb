#include "component/pages/frame_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace tpctrack {
namespace {

/// In drift times. Conditions, distortions and the error of its time let a track's clusters lie outside the volume.
constexpr float kMargin = 0.25F;

}  // namespace

FrameView::FrameView(const StoredEvent& frame, const Detector& detector, const FrameChoice& choice)
    : driftBins_(detector.driftLength / frame.readout.driftVelocity), collision_(choice.collision) {
  const auto collisions = frame.tracks ? std::span(frame.tracks->collisions) : std::span<const Collision>();
  if (!collision_) {
    chooseRange(choice, collisions, static_cast<float>(frame.readout.frameBins));
  } else if (*collision_ >= 0 && *collision_ < std::ssize(collisions)) {
    from_ = to_ = collisions[*collision_].time;
  } else {
    throw std::invalid_argument(fmt::format("the frame has {} collisions, counted from 0, and so no collision {}",
                                            collisions.size(), *collision_));
  }
  const Collision* largest = largestOf(collisions);
  freeTime_ = largest != nullptr ? largest->time : from_;
}

void FrameView::chooseRange(const FrameChoice& choice, std::span<const Collision> collisions, float frameBins) {
  const double length = std::ceil(driftBins_);
  const auto largest = std::ranges::max_element(collisions, {}, &Collision::trackCount);
  const double aboutLargest = collisions.empty() ? 0 : std::floor(largest->time - length / 2);
  from_ = static_cast<float>(choice.from.value_or(choice.to ? *choice.to - length : aboutLargest));
  to_ = static_cast<float>(choice.to.value_or(from_ + length));
  // A collision up to a drift time before the frame's start leaves clusters in it.
  if ((choice.from || choice.to) && !(from_ < to_ && from_ < frameBins && to_ > -driftBins_)) {
    throw std::invalid_argument(
        fmt::format("the times from {} to {} are no part of the frame, which has {} bins", from_, to_, frameBins));
  }
}

const Collision* FrameView::largestOf(std::span<const Collision> collisions) const {
  const Collision* largest = nullptr;
  for (int index = 0; const Collision& collision : collisions) {
    if (shows(collision, index++) && (largest == nullptr || collision.trackCount > largest->trackCount)) {
      largest = &collision;
    }
  }
  return largest;
}

bool FrameView::shows(const Track& track) const {
  return collision_ ? track.collision == *collision_ : track.time.time >= from_ && track.time.time < to_;
}

bool FrameView::shows(const Collision& collision, int index) const {
  return collision_ ? index == *collision_ : collision.time >= from_ && collision.time < to_;
}

bool FrameView::showsFree(float clusterTime) const {
  return clusterTime >= freeTime_ && clusterTime <= freeTime_ + driftBins_;
}

bool FrameView::mayShow(float clusterTime) const {
  return clusterTime >= from_ - kMargin * driftBins_ && clusterTime <= to_ + (1 + kMargin) * driftBins_;
}

bool FrameView::mayTouch(const Track& track) const {
  const float reach = (1 + 2 * kMargin) * driftBins_;
  return track.time.time >= from_ - reach && track.time.time <= to_ + reach;
}

}  // namespace tpctrack
