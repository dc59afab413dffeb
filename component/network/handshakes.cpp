#include "component/network/handshakes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <zmq_addon.hpp>

#include "component/network/descriptors.hpp"
#include "component/network/keys.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

constexpr const char* kEventsEndpoint = "inproc://handshakes";
/// ZeroMQ asks whoever binds this whether to admit a client.
constexpr const char* kZapEndpoint = "inproc://zeromq.zap.01";
constexpr std::chrono::milliseconds kEventInterval(100);
constexpr std::chrono::seconds kRedialDelay(1);
/// Peers that are refused for want of descriptors dial again many times a second.
constexpr std::chrono::seconds kShortageLogInterval(10);

std::atomic<std::uint64_t> refusals = 0;

/// The frames of a request, as ZeroMQ's RFC 27 lists them.
enum ZapFrame { kVersion, kRequestId, kDomain, kAddress, kRoutingId, kMechanism, kClientKey, kZapFrames };

/// The first frame of what zmq_socket_monitor() sends.
struct MonitorEvent {
  std::uint16_t kind = 0;
  std::int32_t value = 0;

  explicit MonitorEvent(const zmq::message_t& frame) {
    std::memcpy(&kind, frame.data(), sizeof kind);
    std::memcpy(&value, frame.data<char>() + sizeof kind, sizeof value);
  }
};

/// The list is read for each connection, so that editing it needs no restart.
std::optional<std::string> findObjection(const std::vector<zmq::message_t>& request, const std::string& allowFile,
                                         const std::string& purpose) {
  constexpr std::size_t kKeyBytes = 32;
  if (request.size() != kZapFrames || request[kClientKey].size() != kKeyBytes) return "it shows no CURVE key";
  std::array<char, 41> key{};
  zmq_z85_encode(key.data(), request[kClientKey].data<std::uint8_t>(), kKeyBytes);
  try {
    if (std::ranges::count(readAllowedKeys(allowFile, purpose), std::string_view(key.data())) > 0) return std::nullopt;
    return fmt::format("its key, {}, is not in {} for {}", key.data(), allowFile, purpose);
  } catch (const std::invalid_argument& fault) {
    return fault.what();
  }
}

void serveZap(zmq::socket_t handler, const std::string& allowFile, const std::string& purpose) {
  WarningThrottle warnings;
  try {
    for (std::vector<zmq::message_t> request; zmq::recv_multipart(handler, std::back_inserter(request));
         request.clear()) {
      const std::optional<std::string> objection = findObjection(request, allowFile, purpose);
      if (objection) {
        warnings.warn(fmt::format("refused a connection from {}: {}", request.at(kAddress).to_string(), *objection));
      }
      // After the status come its text, a user's name and metadata, all empty.
      std::array<zmq::message_t, 6> reply{std::move(request.at(kVersion)), std::move(request.at(kRequestId)),
                                          zmq::message_t(std::string_view(objection ? "400" : "200"))};
      zmq::send_multipart(handler, reply);
    }
  } catch (const zmq::error_t& error) {
    // Any other end of this thread would admit every key, so it ends the program.
    if (error.num() != ETERM) throw;
  }
}

}  // namespace

Handshakes::Handshakes(zmq::context_t& context, zmq::socket_t& socket, bool bound, const KeyFiles& keys,
                       const std::string& purpose)
    : context_(context),
      socket_(socket),
      bound_(bound),
      secured_(keys.any()),
      events_(context, zmq::socket_type::pair) {
  if (secured_) secure(keys, purpose);
  constexpr int kFailures = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL;
  constexpr int kOfClients =
      ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_DISCONNECTED;
  constexpr int kOfServers = ZMQ_EVENT_LISTENING | ZMQ_EVENT_ACCEPT_FAILED;
  if (zmq_socket_monitor(socket.handle(), kEventsEndpoint, kFailures | (bound ? kOfServers : kOfClients)) != 0) {
    throw zmq::error_t();
  }
  // ZeroMQ's own thread would wait at a full queue.
  events_.set(zmq::sockopt::rcvhwm, 0);
  events_.connect(kEventsEndpoint);
  if (!secured_ || !bound) return;
  zmq::socket_t handler(context, zmq::socket_type::rep);
  handler.set(zmq::sockopt::linger, 0);
  handler.bind(kZapEndpoint);
  zapThread_ = std::thread(serveZap, std::move(handler), keys.allow, purpose);
}

Handshakes::~Handshakes() {
  zmq_socket_monitor(socket_.handle(), nullptr, 0);
  socket_.close();
  context_.shutdown();
  if (zapThread_.joinable()) zapThread_.join();
}

void Handshakes::secure(const KeyFiles& keys, const std::string& purpose) {
  if (keys.key.empty()) throw std::invalid_argument("--allow and --server-key need --key, this program's secret key");
  const std::string secretKey = readSecretKey(keys.key);
  socket_.set(zmq::sockopt::curve_secretkey, secretKey);
  if (bound_) {
    if (keys.allow.empty()) throw std::invalid_argument("a socket that binds needs --allow, the keys that it admits");
    readAllowedKeys(keys.allow, purpose);
    socket_.set(zmq::sockopt::curve_server, true);
    socket_.set(zmq::sockopt::zap_domain, "tpctrack");
  } else {
    if (keys.serverKey.empty())
      throw std::invalid_argument("a socket that connects needs --server-key, its peer's key");
    socket_.set(zmq::sockopt::curve_publickey, publicKeyOf(secretKey));
    socket_.set(zmq::sockopt::curve_serverkey, readPublicKey(keys.serverKey));
  }
}

int Handshakes::readListener() {
  std::vector<zmq::message_t> frames;
  static_cast<void>(zmq::recv_multipart(events_, std::back_inserter(frames)));
  return MonitorEvent(frames.at(0)).value;
}

void Handshakes::readEvents(const std::string& endpoint) {
  const auto now = std::chrono::steady_clock::now();
  if (now < nextRead_) return;
  nextRead_ = now + kEventInterval;
  for (std::vector<zmq::message_t> frames;
       zmq::recv_multipart(events_, std::back_inserter(frames), zmq::recv_flags::dontwait); frames.clear()) {
    const MonitorEvent event(frames.front());
    if (event.kind == ZMQ_EVENT_ACCEPT_FAILED) {
      if (event.value == ENFILE) countShortage(endpoint, now);
    } else if (bound_) {
      countRefusal(event.kind, endpoint);
    } else if (const char* cause = followDialing(event.kind, now)) {
      const std::string failure = fmt::format("the handshake with {} failed: {}", endpoint, cause);
      if (std::exchange(failure_, failure) != failure) warnings_.warn(failure);
    }
  }
  if (!redial_ || now < *redial_) return;
  redial_.reset();
  socket_.disconnect(endpoint);
  socket_.connect(endpoint);
}

void Handshakes::countRefusal(unsigned event, const std::string& endpoint) {
  ++refusals;
  // The ZAP handler has logged it, with the key.
  if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) return;
  warnings_.warn(fmt::format("refused a connection to {}: {}", endpoint,
                             secured_ ? "the peer has no key, or takes another for this program's"
                                      : "the peer has a key and this program has none, or it is not ZeroMQ"));
}

void Handshakes::countShortage(const std::string& endpoint, std::chrono::steady_clock::time_point now) {
  ++refusals;
  if (now < nextShortageLog_) return;
  nextShortageLog_ = now + kShortageLogInterval;
  logWarning(fmt::format(
      "refusing connections to {}: the limit of {} open files is too near; 'ulimit -n' or LimitNOFILE raises it",
      endpoint, descriptorLimit()));
}

const char* Handshakes::followDialing(unsigned event, std::chrono::steady_clock::time_point now) {
  if (event == ZMQ_EVENT_DISCONNECTED) {
    // That is all that ZeroMQ says of a socket of the wrong type. Once, it may be a peer that was going down.
    if (++silentEnds_ > 0) redial_ = now + kRedialDelay;
    return silentEnds_ > 1 ? "its socket is of another type; a published output takes 'record --topic'" : nullptr;
  }
  silentEnds_ = -1;
  if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
    redial_.reset();
    failure_.reset();
    return nullptr;
  }
  const bool hungUp = event == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;
  if (!hungUp) redial_ = now + kRedialDelay;
  if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) return "it does not allow this key";
  if (secured_) return "it has no key, or not the one of --server-key, or it is going down";
  // Without keys, a peer that hangs up is going down, or is a proxy before one that is not there.
  return hungUp ? nullptr : "it wants --key and --server-key";
}

std::uint64_t Handshakes::refusedConnections() { return refusals; }

}  // namespace tpctrack
