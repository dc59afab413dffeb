// All of a relay's outputs. Each gets every result, cut down to what it carries. A result is acknowledged once every
// consumer has acknowledged it; published outputs have no say in that.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "component/config/daemon_config.hpp"
#include "component/daemon/result.hpp"
#include "component/daemon/result_demand.hpp"
#include "component/network/loop.hpp"
#include "component/network/publisher.hpp"
#include "component/network/sender_group.hpp"
#include "tpctrack/v1/control.pb.h"

namespace tpctrack {

class Outputs {
 public:
  Outputs(const DaemonConfig& config, Loop& loop);

  /// Takes what each output carries from a configuration with the same sockets.
  void select(const DaemonConfig& config);
  /// An event's result must hold what DaemonConfig::selection() gives. What `cuts` lacks is cut from it here.
  void add(const Message& message, std::span<const CutResult> cuts = {});
  /// For a message that abandonsRun().
  void abandonRun(const Message& notice);
  void setOutlook(v1::Outlook outlook);
  /// As Sender::exchange().
  std::vector<DeliveryKey> exchange(Clock::time_point now);
  bool hasInput();

  [[nodiscard]] ResultDemand demand() const;
  /// The outputs that are not published.
  [[nodiscard]] const SenderGroup& lossless() const { return senders_; }
  [[nodiscard]] std::uint64_t resends() const;
  /// The main output first.
  void addStatus(v1::Status& status) const;
  /// One for each output whose oldest message has waited noticeably.
  [[nodiscard]] std::vector<v1::Holdup> holdups(Clock::time_point now) const;

 private:
  struct Output {
    Selection selection;
    /// One of the two, but for the main output of a scheduler's worker.
    Sender* sender = nullptr;
    Publisher* publisher = nullptr;
    std::size_t topic = 0;
  };

  [[nodiscard]] Message messageFor(const Output& output, const Message& message, std::span<const CutResult> cuts) const;

  SenderGroup senders_;
  std::deque<Publisher> publishers_;
  std::vector<Output> outputs_;
  /// For each of senders_, its index in outputs_.
  std::vector<std::size_t> senderOutputs_;
  Selection held_;
};

}  // namespace tpctrack
