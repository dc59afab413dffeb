#include "component/protocol/event_conditions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "component/protocol/distortion_fit.hpp"
#include "component/protocol/encoded_map.hpp"
#include "component/protocol/refusal.hpp"

namespace tpctrack {
namespace {

/// By its bits, so that a velocity that is no number is refused as that.
auto identityOf(const v1::Conditions& conditions) {
  return std::tuple(conditions.has_drift_velocity(), std::bit_cast<std::uint32_t>(conditions.drift_velocity()),
                    conditions.has_distortions(), conditions.distortions());
}

}  // namespace

std::string describe(const v1::Conditions& conditions) {
  std::vector<std::string> parts;
  if (conditions.has_drift_velocity()) parts.push_back(fmt::format("drift velocity {}", conditions.drift_velocity()));
  if (conditions.has_distortions()) parts.push_back(fmt::format("map {:016x}", conditions.distortions()));
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, " and "));
}

EventConditions::EventConditions(const Message& first, const Detector& detector)
    : detector_(detector), named_(first.envelope.conditions()) {
  add(first);
}

void EventConditions::add(const Message& message) {
  if (areContradicted_) return;
  if (identityOf(message.envelope.conditions()) != identityOf(named_)) {
    areContradicted_ = true;
    objection_ = fmt::format("its messages name different conditions: {}; {}", describe(named_),
                             describe(message.envelope.conditions()));
    return;
  }
  if (!named_.has_distortions() || map_.map) return;
  map_ = message.distortions;
  objection_.clear();
  if (!map_.map) {
    objection_ = fmt::format("it needs the distortion map {:016x}, which did not come before it", named_.distortions());
  } else if (const std::optional<std::string> misfit = findMisfit(*map_.map->map, detector_)) {
    objection_ = fmt::format("the distortion map {:016x} does not fit the detector: {}", named_.distortions(), *misfit);
  }
}

Readout EventConditions::overlay(Readout given) const {
  if (named_.has_drift_velocity()) given.driftVelocity = named_.drift_velocity();
  return given;
}

const DistortionMap* EventConditions::distortions() const { return map_.map ? map_.map->map.get() : nullptr; }

void EventConditions::checkEffect(std::span<const ClusterColumns> positions, v1::Summary& summary) const {
  const auto hasClusters = [](const ClusterColumns& block) { return block.count > 0; };
  if (!named_.has_drift_velocity() || std::ranges::none_of(positions, hasClusters)) return;
  addSuspicion("its conditions give a drift velocity, which does not move clusters that are given as x, y and z",
               summary);
}

void EventConditions::passOn(Message& result) const {
  if (named_.has_drift_velocity() || named_.has_distortions()) *result.envelope.mutable_conditions() = named_;
  result.distortions = map_;
}

}  // namespace tpctrack
