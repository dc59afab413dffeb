// The conditions that an event's messages name. The event is tracked with just those, or not at all.
#pragma once

#include <string>

#include "component/protocol/message.hpp"
#include "tpctrack/v1/event.pb.h"
#include "tracker/records/event.hpp"

namespace tpctrack {

/// For people: "drift velocity 0.516 and map 00c0ffee00c0ffee", or "none".
std::string describe(const v1::Conditions& conditions);

class EventConditions {
 public:
  /// `detector` must outlive it.
  EventConditions(const Message& first, const Detector& detector);

  /// Any one of the messages may bring the map.
  void add(const Message& message);

  /// Why the event is not to be tracked, or else null.
  [[nodiscard]] const char* objection() const { return objection_.empty() ? nullptr : objection_.c_str(); }
  /// The readout that a message gives, with the drift velocity that is in force.
  [[nodiscard]] Readout overlay(Readout given) const;
  /// Null leaves the detector's in force.
  [[nodiscard]] const DistortionMap* distortions() const;
  /// Flags an event that is given a drift velocity, and has clusters whose z it cannot change.
  void checkEffect(std::span<const ClusterColumns> positions, v1::Summary& summary) const;
  /// Makes the event's result name the same.
  void passOn(Message& result) const;
  [[nodiscard]] std::size_t bytes() const { return map_.newBytes; }

 private:
  const Detector& detector_;
  v1::Conditions named_;
  AttachedMap map_;
  bool areContradicted_ = false;
  std::string objection_;
};

}  // namespace tpctrack
