// The daemon's life.
//
//   starting --> serving --(SIGTERM or SIGINT)--> draining --(see Daemon::drained)--> stopped
//
// Sockets are bound while it starts, but nothing answers on them until it serves.
#pragma once

namespace tpctrack {

enum class DaemonState {
  kStarting,
  /// It takes new events.
  kServing,
  /// It finishes the events that it has, and leaves new ones with senders that keep them.
  kDraining,
  kStopped,
};

}  // namespace tpctrack
