// How a distortion map gets to wherever a message that names it goes: it goes ahead of that message, in the same
// session or file, unless it is among the last few that did. So it needs no acknowledgement, and no resend can be
// without it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "component/protocol/message.hpp"

namespace tpctrack {

/// Results of two versions mingle behind a dispatcher, and a hop may carry more than one run.
inline constexpr std::size_t kRecentMaps = 4;

/// The writing end of a session or file.
class SentMaps {
 public:
  /// The map that must go ahead of the message, if one must.
  [[nodiscard]] std::optional<Message> dueBefore(const Message& message) const;
  /// Once that has gone.
  void add(const Message& map);

 private:
  /// Oldest first.
  std::vector<std::uint64_t> hashes_;
};

/// The reading end.
class ReceivedMaps {
 public:
  /// For a TOPIC_DISTORTION_MAP. Throws std::runtime_error for a faulty one.
  void keep(const Message& map);
  /// Gives the message the map that it names, if that has come.
  void attach(Message& message);

 private:
  /// Oldest first.
  std::vector<AttachedMap> maps_;
};

}  // namespace tpctrack
