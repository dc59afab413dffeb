#include "component/network/name_lookup.hpp"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "component/text/log.hpp"

namespace tpctrack {
namespace {

constexpr std::chrono::seconds kLookupInterval(1);

}  // namespace

std::optional<TcpAddress> NameLookup::poll() {
  const auto now = std::chrono::steady_clock::now();
  if (now < nextTry_) return std::nullopt;
  try {
    if (!answer_.valid()) answer_ = std::async(std::launch::async, &TcpAddress::resolved, address_);
    if (answer_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) return answer_.get();
  } catch (const std::runtime_error& error) {
    if (!std::exchange(hasFailed_, true)) logWarning(fmt::format("{}; trying again", error.what()));
    nextTry_ = now + kLookupInterval;
  }
  return std::nullopt;
}

}  // namespace tpctrack
