#include "component/network/socket.hpp"

#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <stdexcept>
#include <utility>
#include <zmq.hpp>

#include "component/network/descriptors.hpp"
#include "component/network/handshakes.hpp"
#include "component/network/ipc_path.hpp"
#include "component/network/name_lookup.hpp"
#include "component/protocol/refusal.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

constexpr int kLingerMs = 1000;
constexpr int kReconnectMs = 50;
constexpr int kCreditedQueue = 4096;
/// All the sources of a run may connect at once.
constexpr int kListenBacklog = 4096;
constexpr std::string_view kTcpScheme = "tcp://";
constexpr std::string_view kIpcScheme = "ipc://";
constexpr const char* kEndpointExamples =
    "an endpoint looks like tcp://127.0.0.1:5555, tcp://[::1]:5555 or ipc:///run/tpctrack/input";
/// A silent host's connection ends after kKeepAliveSeconds * (1 + kKeepAliveProbes).
constexpr int kKeepAliveSeconds = 5;
constexpr int kKeepAliveProbes = 3;
/// Below this size a copy is cheaper than shared ownership.
constexpr std::size_t kMinSharedBytes = 1024;

zmq::socket_type typeOf(Pattern pattern, bool bound) {
  if (pattern == Pattern::kPull) return zmq::socket_type::pull;
  if (pattern == Pattern::kPush) return zmq::socket_type::push;
  if (pattern == Pattern::kPub) return zmq::socket_type::xpub;
  if (pattern == Pattern::kSub) return zmq::socket_type::sub;
  return bound ? zmq::socket_type::router : zmq::socket_type::dealer;
}

bool isLocal(const std::string& endpoint) {
  return endpoint.starts_with(kIpcScheme) || endpoint.starts_with("tcp://127.") || endpoint.starts_with("tcp://[::1]");
}

/// ZeroMQ would take port 70000 for 4464. A source address may come first, before a ';'.
TcpAddress tcpAddressOf(std::string_view endpoint) {
  endpoint.remove_prefix(kTcpScheme.size());
  const std::optional<TcpAddress> address = TcpAddress::parse(endpoint.substr(endpoint.rfind(';') + 1));
  if (!address) throw std::invalid_argument(kEndpointExamples);
  return *address;
}

zmq::message_t frameOf(const Bytes& bytes) {
  if (bytes.size() < kMinSharedBytes) return {bytes.data(), bytes.size()};
  const auto release = [](void* /*data*/, void* owner) { delete static_cast<Bytes*>(owner); };
  return {const_cast<char*>(bytes.data()), bytes.size(), release, new Bytes(bytes)};
}

zmq::message_t frameOf(const v1::Envelope& envelope) {
  zmq::message_t frame(envelope.ByteSizeLong());
  static_cast<void>(envelope.SerializeWithCachedSizesToArray(frame.data<std::uint8_t>()));
  return frame;
}

zmq::message_t frameOf(const v1::Envelope& envelope, std::size_t bodies) {
  if (bodies == 1) return frameOf(envelope);
  v1::Envelope counted = envelope;
  counted.set_bodies(static_cast<std::uint32_t>(bodies));
  return frameOf(counted);
}

/// Datagrams and multicast have no handshake, so they would pass any keys by.
void requireHandshake(const std::string& endpoint) {
  if (!endpoint.starts_with(kTcpScheme) && !endpoint.starts_with(kIpcScheme)) throw zmq::error_t(EPROTONOSUPPORT);
}

std::optional<v1::Refusal> readEnvelope(const zmq::message_t& frame, v1::Envelope& envelope) {
  if (frame.size() > kMaxEnvelopeBytes || !envelope.ParseFromArray(frame.data(), static_cast<int>(frame.size())) ||
      envelope.version() == 0) {
    return makeRefusal(v1::REFUSAL_REASON_MALFORMED, "the first frame is not a tpctrack.v1.Envelope with a version");
  }
  if (envelope.version() != kProtocolVersion) {
    return makeRefusal(v1::REFUSAL_REASON_UNSUPPORTED,
                       fmt::format("the protocol's version is {}, not {}", envelope.version(), kProtocolVersion));
  }
  return std::nullopt;
}

}  // namespace

struct Socket::State {
  /// First, so that they are held until the socket has closed.
  std::deque<IpcPath> ipcPaths;
  zmq::context_t context;
  zmq::socket_t socket;
  std::optional<PriorityListener> priority;
  std::optional<Handshakes> handshakes;
  /// Until the name that it connects to has an address.
  std::optional<NameLookup> lookup;
  Pattern pattern = Pattern::kAcknowledged;
  bool bound = false;
  std::string endpoint;
  std::vector<std::string> moreEndpoints;
  /// While frames follow an envelope with handles: whose they are.
  std::optional<PeerId> continuingPeer;

  [[nodiscard]] bool isRouter() const { return bound && pattern == Pattern::kAcknowledged; }

  void open(const SocketOptions& options) {
    context.set(zmq::ctxopt::io_threads, bound ? options.ioThreads : 1);
    socket = zmq::socket_t(context, typeOf(pattern, bound));
    socket.set(zmq::sockopt::linger, options.lingers ? kLingerMs : 0);
    socket.set(zmq::sockopt::reconnect_ivl, kReconnectMs);
    // Nothing queues for a connection that is not there, or stays queued from one that has ended.
    socket.set(zmq::sockopt::immediate, !options.keepsQueues);
    socket.set(zmq::sockopt::rcvhwm, kShortQueue);
    socket.set(zmq::sockopt::sndhwm, pattern == Pattern::kAcknowledged ? kCreditedQueue : kShortQueue);
    socket.set(zmq::sockopt::tcp_keepalive, 1);
    socket.set(zmq::sockopt::tcp_keepalive_idle, kKeepAliveSeconds);
    socket.set(zmq::sockopt::tcp_keepalive_intvl, kKeepAliveSeconds);
    socket.set(zmq::sockopt::tcp_keepalive_cnt, kKeepAliveProbes);
    if (isRouter()) socket.set(zmq::sockopt::router_mandatory, true);
    if (pattern == Pattern::kPub) {
      socket.set(zmq::sockopt::sndhwm, options.publishedMessages);
      socket.set(zmq::sockopt::xpub_verbose, true);
    }
    if (pattern == Pattern::kSub) socket.set(zmq::sockopt::subscribe, options.topic);
    requireHandshake(endpoint);
    handshakes.emplace(context, socket, bound, options.keys, options.purpose);
    if (bound) {
      endpoint = bind(endpoint, options);
    } else {
      connect();
    }
  }

  /// Gives the endpoint with its port filled in.
  std::string bind(const std::string& wanted, const SocketOptions& options) {
    requireHandshake(wanted);
    // Only here: a connected socket that met this limit would never dial again.
    socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(options.maxFrameBytes));
    socket.set(zmq::sockopt::backlog, kListenBacklog);
    if (wanted.starts_with(kIpcScheme)) {
      ipcPaths.emplace_back().claim(wanted.substr(kIpcScheme.size()));
      socket.bind(wanted);
    } else {
      // ZeroMQ binds to interfaces and IP addresses, but not to host names.
      TcpAddress address = tcpAddressOf(wanted);
      if (if_nametoindex(address.host.c_str()) == 0) address = address.resolved();
      socket.set(zmq::sockopt::ipv6, address.isIpv6());
      socket.bind(std::string(kTcpScheme) + address.text());
    }
    std::string taken = socket.get(zmq::sockopt::last_endpoint);
    const int listener = handshakes->readListener();
    if (options.purpose == "output" || options.purpose == "control") priority.emplace(listener);
    if (!options.keys.any() && !isLocal(taken)) {
      logWarning(taken + " is open to whoever can reach it; --key and --allow would admit only known peers");
    }
    return taken;
  }

  void connect() {
    if (endpoint.starts_with(kTcpScheme)) {
      const TcpAddress address = tcpAddressOf(endpoint);
      // With this option, ZeroMQ would pass over the IPv4 address of a name that has both.
      socket.set(zmq::sockopt::ipv6, address.isIpv6());
      if (address.isName()) lookup.emplace(address);
    }
    socket.connect(endpoint);
  }

  void followLookup() {
    const std::optional<TcpAddress> address = lookup->poll();
    if (!address) return;
    lookup.reset();
    if (!address->isIpv6()) return;
    // The name has no IPv4 address, so there is no connection to lose.
    socket.disconnect(endpoint);
    socket.set(zmq::sockopt::ipv6, true);
    socket.connect(endpoint);
  }

  /// A message arrives whole, so the frames after its first are always there.
  bool receiveFrame(zmq::message_t& frame) { return socket.recv(frame, zmq::recv_flags::dontwait).has_value(); }

  bool sendFrame(zmq::message_t frame, bool more) {
    const auto flags = zmq::send_flags::dontwait | (more ? zmq::send_flags::sndmore : zmq::send_flags::none);
    return socket.send(frame, flags).has_value();
  }

  /// `sendFrames()` sends all that follow the peer's.
  template <class SendFrames>
  SendResult sendTo(const PeerId& peer, SendFrames sendFrames) {
    try {
      if ((isRouter() || pattern == Pattern::kPub) && !sendFrame(zmq::message_t(peer), true))
        return SendResult::kBlocked;
      return sendFrames() ? SendResult::kSent : SendResult::kBlocked;
    } catch (const zmq::error_t& error) {
      if (error.num() != EHOSTUNREACH) throw;
      return SendResult::kGone;
    }
  }
};

Socket::Socket(const std::string& endpoint, Attachment usual, Pattern pattern, const SocketOptions& options) {
  const bool prefixed = endpoint.starts_with("bind:") || endpoint.starts_with("connect:");
  const bool bound = prefixed ? endpoint.starts_with("bind:") : usual == Attachment::kBind;
  std::string plain = prefixed ? endpoint.substr(endpoint.find(':') + 1) : endpoint;
  const auto failure = [&](const char* cause) {
    return fmt::format("cannot {} '{}': {}", bound ? "bind" : "connect to", plain, cause);
  };
  try {
    requireDescriptorsForSocket();
    state_ = std::make_unique<State>();
    state_->pattern = pattern;
    state_->bound = bound;
    state_->endpoint = plain;
    state_->open(options);
    for (const std::string& more : options.moreEndpoints) {
      if (!bound) throw std::invalid_argument("only an input that binds can have more endpoints");
      plain = more;
      state_->moreEndpoints.push_back(state_->bind(more, options));
    }
  } catch (const zmq::error_t& error) {
    if (error.num() == ENODEV) throw std::runtime_error(failure("the interface has no IPv4 address"));
    if (error.num() != EINVAL && error.num() != EPROTONOSUPPORT) throw std::runtime_error(failure(error.what()));
    throw std::invalid_argument(failure(error.what()) + "; " + kEndpointExamples);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(failure(error.what()));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(failure(error.what()));
  }
}

Socket::~Socket() = default;

std::optional<Incoming> Socket::receive() {
  zmq::message_t frame;
  if (!state_->receiveFrame(frame)) return std::nullopt;
  Incoming incoming;
  if (state_->continuingPeer) {
    incoming.peer = *std::exchange(state_->continuingPeer, {});
  } else if (state_->isRouter() || state_->pattern == Pattern::kSub) {
    incoming.peer = frame.to_string();
    if (frame.more()) state_->receiveFrame(frame);
  }
  incoming.fault = readEnvelope(frame, incoming.message.envelope);
  incoming.identified = !incoming.fault;

  Message& message = incoming.message;
  const std::size_t bodies = message.isEvent() ? std::max(message.envelope.bodies(), 1U) : 1;
  message.envelope.clear_bodies();
  message.envelope.clear_body_index();
  if (!incoming.fault && !message.envelope.handles().empty()) {
    if (frame.more()) state_->continuingPeer = incoming.peer;
    return incoming;
  }
  std::size_t frames = 1;
  std::size_t largest = 0;
  for (bool more = frame.more(); more; ++frames) {
    more = state_->receiveFrame(frame) && frame.more();
    if (frames > bodies) continue;
    Bytes& body = frames == 1 ? message.body : message.moreBodies.emplace_back();
    if (frame.empty()) continue;
    const auto next = std::make_shared<zmq::message_t>();
    next->swap(frame);
    body = Bytes(next, next->to_string_view());
    largest = std::max(largest, next->size());
  }
  if (incoming.fault) return incoming;
  if (frames != 1 + bodies) {
    incoming.fault =
        makeRefusal(v1::REFUSAL_REASON_MALFORMED,
                    fmt::format("a message has {} frames, envelope and body, but this has {}", 1 + bodies, frames));
  } else if (largest > kMaxBodyBytes) {
    incoming.fault = makeRefusal(v1::REFUSAL_REASON_TOO_LARGE, fmt::format("the body is over {} bytes", kMaxBodyBytes));
  }
  return incoming;
}

std::optional<Subscription> Socket::receiveSubscription() {
  zmq::message_t frame;
  if (!state_->receiveFrame(frame)) return std::nullopt;
  const std::string_view text = frame.to_string_view();
  if (text.empty() || (text.front() != 0 && text.front() != 1)) return Subscription{false, std::string(1, '\0')};
  return Subscription{text.front() == 1, std::string(text.substr(1))};
}

SendResult Socket::send(const PeerId& peer, const v1::Envelope& envelope, const Bytes& body,
                        std::span<const Bytes> moreBodies) {
  zmq::message_t envelopeFrame = frameOf(envelope, 1 + moreBodies.size());
  return state_->sendTo(peer, [&] {
    bool sent =
        state_->sendFrame(std::move(envelopeFrame), true) && state_->sendFrame(frameOf(body), !moreBodies.empty());
    for (const Bytes& more : moreBodies) sent = sent && state_->sendFrame(frameOf(more), &more != &moreBodies.back());
    return sent;
  });
}

SendResult Socket::sendEnvelopes(const PeerId& peer, std::span<const std::string> envelopes) {
  return state_->sendTo(peer, [&] {
    return std::ranges::all_of(envelopes, [&](const std::string& envelope) {
      return state_->sendFrame(zmq::message_t(envelope), &envelope != &envelopes.back());
    });
  });
}

int Socket::descriptor() const { return state_->socket.get(zmq::sockopt::fd); }

bool Socket::hasRoom() const { return (state_->socket.get(zmq::sockopt::events) & ZMQ_POLLOUT) != 0; }

bool Socket::hasInput() {
  if (state_->lookup) state_->followLookup();
  state_->handshakes->readEvents(state_->endpoint);
  return (state_->socket.get(zmq::sockopt::events) & ZMQ_POLLIN) != 0;
}

const std::optional<std::string>& Socket::handshakeFailure() const { return state_->handshakes->failure(); }
bool Socket::handshakeSucceeded() const { return state_->handshakes->succeeded(); }
std::uint64_t Socket::refusedConnections() { return Handshakes::refusedConnections(); }
bool Socket::bound() const { return state_->bound; }
Pattern Socket::pattern() const { return state_->pattern; }
const std::string& Socket::endpoint() const { return state_->endpoint; }
const std::vector<std::string>& Socket::moreEndpoints() const { return state_->moreEndpoints; }

}  // namespace tpctrack
