// A relay's life. proto/tpctrack/v1/control.proto says what each state means.
//
//   starting --> serving <--(resume, pause)--> paused
//                   \________ draining ________/        on SIGTERM, SIGINT, `ctl drain` or a failed back end
//                                |
//                             stopped                   see Relay::drained
#pragma once

#include <algorithm>
#include <cctype>
#include <string>

#include "tpctrack/v1/control.pb.h"

namespace tpctrack {

inline bool mayFollow(v1::State from, v1::State to) {
  switch (to) {
    case v1::STATE_SERVING:
      return from == v1::STATE_STARTING || from == v1::STATE_PAUSED;
    case v1::STATE_PAUSED:
      return from == v1::STATE_SERVING;
    case v1::STATE_DRAINING:
      return from == v1::STATE_SERVING || from == v1::STATE_PAUSED;
    default:
      return to == v1::STATE_STOPPED && from == v1::STATE_DRAINING;
  }
}

/// "EVENT_FLAG_NOT_TRACKED" gives "not_tracked".
inline std::string wordOf(const std::string& enumName, std::string_view prefix) {
  std::string word = enumName.substr(std::min(prefix.size(), enumName.size()));
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
  return word;
}

inline std::string wordOf(v1::State state) { return wordOf(v1::State_Name(state), "STATE_"); }

}  // namespace tpctrack
