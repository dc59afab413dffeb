#include "component/network/tcp_address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <memory>
#include <stdexcept>

namespace tpctrack {
namespace {

bool isValidHost(const TcpAddress& address) {
  const std::string& host = address.host;
  const auto isNameCharacter = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == ':';
  };
  if (address.isName()) return std::ranges::all_of(host, isNameCharacter);
  in6_addr ipv6{};
  in_addr ipv4{};
  // An interface may follow the '%'.
  if (address.isIpv6()) return inet_pton(AF_INET6, host.substr(0, host.find('%')).c_str(), &ipv6) == 1;
  return host == "*" || inet_aton(host.c_str(), &ipv4) != 0;
}

}  // namespace

std::optional<TcpAddress> TcpAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  TcpAddress address{std::string(host)};
  if (const std::string_view port = text.substr(colon + 1); port != "*") {
    const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
    if (error != std::errc() || end != port.end()) return std::nullopt;
  }
  return isValidHost(address) ? std::optional(address) : std::nullopt;
}

bool TcpAddress::isName() const {
  return !isIpv6() && host != "*" && host.find_first_not_of("0123456789.") != std::string::npos;
}

std::string TcpAddress::text() const {
  return isIpv6() ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

TcpAddress TcpAddress::resolved() const {
  if (host == "*") return {"0.0.0.0", port};
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &wanted, &first); error != 0) {
    throw std::runtime_error(fmt::format("{} has no address: {}", host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  // ZeroMQ peers look a name up as IPv4 unless they are told otherwise.
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;
  std::array<char, NI_MAXHOST> number{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
  return {number.data(), port};
}

}  // namespace tpctrack
