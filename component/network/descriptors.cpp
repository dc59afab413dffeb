#include "component/network/descriptors.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

namespace tpctrack {
namespace {

/// For files, HTTP's 64 connections, and a PriorityListener's. Of a low limit, a quarter is reserved.
constexpr std::uint64_t kReservedDescriptors = 256;
/// While the system cannot even give a descriptor with which to refuse a connection.
constexpr std::chrono::milliseconds kAcceptPause(20);

struct PriorityListeners {
  std::mutex mutex;
  std::multiset<int> descriptors;
};

/// Never destroyed, since ZeroMQ's threads may run during the exit.
PriorityListeners& priorityListeners() {
  static auto* listeners = new PriorityListeners;
  return *listeners;
}

bool hasPriority(int listener) {
  const std::lock_guard lock(priorityListeners().mutex);
  return priorityListeners().descriptors.contains(listener);
}

/// The system gives the lowest free descriptor, so the reserve is the highest ones.
bool isReserved(int descriptor, bool priority) {
  const std::uint64_t limit = descriptorLimit();
  const std::uint64_t reserve = std::min(kReservedDescriptors, limit / 4);
  return static_cast<std::uint64_t>(descriptor) >= limit - (priority ? reserve / 2 : reserve);
}

}  // namespace

void raiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::uint64_t descriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

void requireDescriptorsForSocket() {
  const int next = open("/", O_PATH | O_CLOEXEC);
  if (next >= 0) close(next);
  if (next >= 0 && !isReserved(next, false)) return;
  throw std::runtime_error(
      fmt::format("the limit of {} open files is too near; 'ulimit -n' or LimitNOFILE raises it", descriptorLimit()));
}

PriorityListener::PriorityListener(int descriptor) : descriptor_(descriptor) {
  const std::lock_guard lock(priorityListeners().mutex);
  priorityListeners().descriptors.insert(descriptor_);
}

PriorityListener::~PriorityListener() {
  const std::lock_guard lock(priorityListeners().mutex);
  priorityListeners().descriptors.extract(descriptor_);
}

}  // namespace tpctrack

// libzmq accepts on a thread of its own and has no limit on connections, so the program takes the place of the C
// library's function. ENFILE is the one shortage that both of libzmq's listeners survive; they report it as
// ZMQ_EVENT_ACCEPT_FAILED.
extern "C" int accept4(int listener, sockaddr* address, socklen_t* length, int flags) {
  const auto connection = static_cast<int>(syscall(SYS_accept4, listener, address, length, flags));
  if (connection >= 0) {
    if (!tpctrack::isReserved(connection, tpctrack::hasPriority(listener))) return connection;
    close(connection);
  } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
    std::this_thread::sleep_for(tpctrack::kAcceptPause);
  } else {
    return -1;
  }
  errno = ENFILE;
  return -1;
}
