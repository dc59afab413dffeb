// The page of `serve` and `dispatch`. It reads /metrics as Prometheus does, and the rest from here.
#pragma once

#include <chrono>
#include <future>
#include <optional>
#include <string>

#include "component/network/http_server.hpp"
#include "component/protocol/message.hpp"
#include "tracker/detector/detector.hpp"

namespace tpctrack {

namespace v1 {
class Status;
}

class LivePage {
 public:
  /// Keeps a handle to an event's result, and does nothing with it until somebody asks.
  void keep(const Message& result) { latest_ = {latest_.serial + 1, result, std::chrono::steady_clock::now()}; }
  /// That of the last result.
  [[nodiscard]] RunId lastRun() const { return latest_.result.run(); }

  /// Nothing for a path that is not the page's.
  std::optional<HttpReply> get(std::string_view path, const v1::Status& status, const Detector& detector,
                               bool lastRunAbandoned);

 private:
  struct Latest {
    /// Counts the results, from 1.
    std::uint64_t serial = 0;
    Message result;
    std::chrono::steady_clock::time_point made;
  };
  struct Picture {
    std::uint64_t serial = 0;
    std::string json = "null";
    /// Why there is none.
    std::string error;
    std::chrono::steady_clock::time_point resultMade;
    std::chrono::steady_clock::time_point freshUntil;
  };

  static Picture draw(const Latest& latest, const Detector& detector);
  /// Takes the picture that is ready, and starts another if that is due.
  void refresh(const Detector& detector);

  Latest latest_;
  Picture picture_;
  /// On a thread of its own, so that a large event does not hold the loop up.
  std::future<Picture> next_;
};

}  // namespace tpctrack
