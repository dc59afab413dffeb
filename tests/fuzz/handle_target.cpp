// Frames -> a real socket -> a receiver that takes handles and stripes.
#include <unistd.h>

#include <algorithm>
#include <map>
#include <zmq_addon.hpp>

#include "component/network/receiver.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tpctrack::fuzz {
namespace {

constexpr std::size_t kMaxSentMessages = 32;
constexpr std::size_t kRegionBytes = 4096;

class HandleTrial {
 public:
  HandleTrial() {
    for (std::size_t i = 0; i < kRegionBytes; ++i) region_.memory()[i] = static_cast<char>(i % 251);
    region_.describe({nullptr, {region_.memory().data(), 0}}, sound_);
    receiver_.setHandlePolicy(v1::HANDLE_POLICY_ACCEPTED);
    receiver_.allowStripes();
    sender_.set(zmq::sockopt::linger, 0);
    sender_.connect(receiver_.socket().endpoint());
  }

  void deliver(Record record) {
    v1::Envelope envelope;
    if (!envelope.ParseFromString(record.envelope)) return;
    for (v1::BodyHandle& handle : *envelope.mutable_handles()) {
      // Only this process is ever named. In the other two fields, 0 stands for the sound region's value.
      handle.set_process(static_cast<std::uint32_t>(getpid()));
      if (handle.file() == 0) handle.set_file(sound_.file());
      if (handle.token() == 0) handle.set_token(sound_.token());
    }
    envelope.set_timestamp_ns(sent_.size());
    sent_.push_back(envelope);
    const bool hasBody = envelope.handles().empty();
    sender_.send(zmq::message_t(envelope.SerializeAsString()),
                 hasBody ? zmq::send_flags::sndmore : zmq::send_flags::none);
    if (hasBody) sender_.send(zmq::message_t(record.body), zmq::send_flags::none);
    awaitInput(receiver_.socket());
    while (const std::optional<Incoming> incoming = receiver_.receive()) {
      if (!incoming->fault) check(incoming->message);
    }
    require(!receiver_.hasInput(), "a receiver that gives nothing has no input");
    receiver_.report(kRegionBytes, Clock::now(), Backlog::kAtSender);
  }

 private:
  void check(const Message& message) {
    const std::uint64_t index = message.envelope.timestamp_ns();
    const v1::Envelope& sent = sent_.at(index);
    require(given_.emplace(index, message).second, "a message is given once");
    require(message.envelope.handles().empty() && message.envelope.connection() == 0, "a hop's fields stay in the hop");
    for (std::size_t i = 0; const v1::BodyHandle& handle : sent.handles()) {
      require(handle.token() == sound_.token(), "only the region of the handle's token is read");
      require(handle.offset() <= kRegionBytes && handle.size() <= kRegionBytes - handle.offset(),
              "a body lies within its region");
      require(i < message.bodyCount() && std::ranges::equal(message.bodyAt(i++).view(),
                                                            region_.memory().subspan(handle.offset(), handle.size())),
              "a body is the bytes that its handle names");
    }
    if (sent.session() == 0) return;
    const auto isOtherSession = [&](const v1::Envelope& one) {
      return one.session() != 0 && one.session() != sent.session();
    };
    // A sender that goes back to an earlier session starts it afresh.
    require(std::exchange(lastSequence_[sent.session()], sent.sequence()) < sent.sequence() ||
                std::ranges::any_of(sent_, isOtherSession),
            "a session's messages are given in order");
  }

  SharedRegion region_{kRegionBytes};
  v1::BodyHandle sound_;
  /// It closes after the sender, so that it has nobody to linger for.
  Receiver receiver_{"ipc://" + (scratch() / "handles").string(), Attachment::kBind};
  zmq::context_t context_;
  zmq::socket_t sender_{context_, zmq::socket_type::dealer};
  std::vector<v1::Envelope> sent_;
  /// Kept, so that their regions stay mapped as in a daemon.
  std::map<std::uint64_t, Message> given_;
  std::map<std::uint64_t, std::uint64_t> lastSequence_;
};

}  // namespace

void handles(std::string_view input) {
  HandleTrial trial;
  std::vector<Record> records = splitRecords(input);
  records.resize(std::min(records.size(), kMaxSentMessages));
  for (Record& record : records) trial.deliver(std::move(record));
}

}  // namespace tpctrack::fuzz
