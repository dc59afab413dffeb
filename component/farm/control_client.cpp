#include "component/farm/control_client.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "component/network/delivery.hpp"
#include "component/network/loop.hpp"
#include "component/protocol/words.hpp"
#include "component/text/json.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

using Seconds = std::chrono::duration<double>;

/// Connections are made on ZeroMQ's own thread, however busy the daemon is.
constexpr Seconds kConnectTimeout(5);

Incoming ask(const ControlOptions& options) {
  v1::ControlRequest request;
  for (int action = v1::Action_MIN; action <= v1::Action_MAX; ++action) {
    if (wordOf(v1::Action_Name(action), "ACTION_") == options.action)
      request.set_action(static_cast<v1::Action>(action));
  }
  request.set_force(options.force);
  const Message message = makeMessage(v1::TOPIC_CONTROL_REQUEST, {}, request);

  Loop loop;
  // A daemon exits as soon as it has answered a drain.
  Socket socket(options.endpoint, Attachment::kConnect, Pattern::kAcknowledged,
                {.keys = options.keys, .keepsQueues = true});
  loop.watch(socket.descriptor());
  const auto fail = [&](const std::string& cause) { throw std::runtime_error(options.endpoint + " " + cause); };
  const Clock::time_point start = Clock::now();
  for (bool sent = false;;) {
    if (socket.hasInput()) break;
    if (!sent && socket.handshakeSucceeded()) {
      sent = socket.send({}, message.envelope, message.body) == SendResult::kSent;
      if (sent) continue;
    }
    const Seconds waited = Clock::now() - start;
    if (socket.handshakeFailure()) fail("cannot be reached");
    if (!sent && waited > std::min(kConnectTimeout, Seconds(options.timeout)))
      fail("is not there; has the daemon --control?");
    if (waited > Seconds(options.timeout) || loop.stopRequests() > 0) fail("has not answered, but may still act");
    loop.wait(kTick);
  }
  return socket.receive().value();
}

void printText(const v1::Status& status) {
  const auto line = [](const char* name, std::string text) {
    fmt::print("{:10}{}\n", name, printable(std::move(text)));
  };
  const v1::Producer& program = status.producer();
  const bool explained = status.state() == v1::STATE_SERVING && !status.not_ready().empty();
  line("state", wordOf(status.state()) + (explained ? ", but " + status.not_ready() : ""));
  line("program", fmt::format("{} {} on {}", program.name(), program.build(), program.backend()));
  line("settings", fmt::format("{:016x}; {}", program.settings_hash(), program.result_options()));
  for (const v1::RunStatus& run : status.open_runs()) {
    line("run", fmt::format("{} of stream {:016x}: {} events", run.run(), run.stream(), run.events()));
  }
  if (status.open_runs().empty()) line("run", "none is open");
  line("events", fmt::format("{} acknowledged, {} pending, {} open; {} bytes queued", status.acknowledged_events(),
                             status.pending_events(), status.open_events(), status.queued_bytes()));
  line("senders", std::to_string(status.senders()));
  for (const v1::OutputStatus& output : status.outputs()) {
    const char* reader = !output.connected() ? "no reader" : output.silent() ? "silent reader" : "read";
    line("output", output.topic().empty()
                       ? fmt::format("{}: {}, {} bytes queued", output.endpoint(), reader, output.queued_bytes())
                       : fmt::format("{} topic {}: {}, {} published, {} left out", output.endpoint(), output.topic(),
                                     reader, output.published_messages(), output.unpublished_messages()));
  }
  for (const v1::WorkerStatus& worker : status.workers()) {
    line("worker", fmt::format("{}: {}, {} pending, {} results, {} faults", worker.name(), worker.state(),
                               worker.pending_events(), worker.results(), worker.faults()));
  }
  for (const v1::Holdup& holdup : status.holdups()) {
    line("held up", fmt::format("for {:.0f} s: {}", holdup.seconds(), holdup.text()));
  }
}

void printJson(const v1::Status& status) {
  Json json;
  const auto set = [&](const std::string& at, std::initializer_list<std::pair<const char*, Json>> values) {
    for (const auto& [key, value] : values) json.set(at + "/" + key, value);
  };
  const auto hex = [](std::uint64_t number) { return fmt::format("{:016x}", number); };
  const v1::Producer& program = status.producer();
  set("", {{"state", wordOf(status.state())},
           {"not_ready", status.not_ready()},
           {"name", program.name()},
           {"build", program.build()},
           {"backend", program.backend()},
           {"settings_hash", hex(program.settings_hash())},
           {"result_options", program.result_options()},
           {"open_events", status.open_events()},
           {"pending_events", status.pending_events()},
           {"acknowledged_events", status.acknowledged_events()},
           {"queued_bytes", status.queued_bytes()},
           {"senders", std::uint64_t{status.senders()}}});
  for (const char* list : {"/open_runs", "/outputs", "/workers", "/holdups"}) json.set(list, Json::list());
  for (int i = 0; const v1::RunStatus& run : status.open_runs()) {
    set(fmt::format("/open_runs/{}", i++),
        {{"stream", hex(run.stream())}, {"run", run.run()}, {"events", run.events()}});
  }
  for (int i = 0; const v1::OutputStatus& output : status.outputs()) {
    set(fmt::format("/outputs/{}", i++), {{"endpoint", output.endpoint()},
                                          {"topic", output.topic()},
                                          {"connected", output.connected()},
                                          {"queued_bytes", output.queued_bytes()},
                                          {"published_messages", output.published_messages()},
                                          {"unpublished_messages", output.unpublished_messages()},
                                          {"silent", output.silent()}});
  }
  for (int i = 0; const v1::WorkerStatus& worker : status.workers()) {
    set(fmt::format("/workers/{}", i++), {{"name", worker.name()},
                                          {"state", worker.state()},
                                          {"pending_events", worker.pending_events()},
                                          {"results", worker.results()},
                                          {"faults", worker.faults()}});
  }
  for (int i = 0; const v1::Holdup& holdup : status.holdups()) {
    set(fmt::format("/holdups/{}", i++),
        {{"kind", holdup.kind()}, {"name", holdup.name()}, {"text", holdup.text()}, {"seconds", holdup.seconds()}});
  }
  json.print();
}

}  // namespace

void control(const ControlOptions& options) {
  if (options.force && options.action != "reload") throw std::invalid_argument("--force goes only with reload");
  printControlReply(ask(options), options);
}

void printControlReply(const Incoming& incoming, const ControlOptions& options) {
  if (incoming.fault || incoming.message.topic() != v1::TOPIC_CONTROL_REPLY) {
    throw std::runtime_error(options.endpoint + " is not a control socket");
  }
  v1::ControlReply reply;
  parseBody(incoming.message, reply);
  const std::string error = printable(reply.error());
  if (reply.bad_configuration()) throw std::invalid_argument("the old configuration stays: " + error);
  if (!error.empty()) throw std::runtime_error(fmt::format("{} failed: {}", options.action, error));
  (options.json ? printJson : printText)(reply.status());
}

}  // namespace tpctrack
