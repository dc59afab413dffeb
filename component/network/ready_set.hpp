// Tells which of many sockets have something to do, so that a turn of the loop asks only those.
#pragma once

#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace tpctrack {

class ReadySet {
 public:
  ReadySet() : descriptor_(epoll_create1(EPOLL_CLOEXEC)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "epoll_create1");
  }
  ~ReadySet() { close(descriptor_); }
  ReadySet(const ReadySet&) = delete;
  ReadySet& operator=(const ReadySet&) = delete;

  /// Until `descriptor` is closed, mark() sets `flag` whenever it is readable.
  void add(int descriptor, bool& flag) const {
    epoll_event event{EPOLLIN, {.ptr = &flag}};
    if (epoll_ctl(descriptor_, EPOLL_CTL_ADD, descriptor, &event) != 0) {
      throw std::system_error(errno, std::generic_category(), "epoll_ctl");
    }
  }

  /// For one that only descriptor() is to show.
  void add(int descriptor) { add(descriptor, unread_); }

  void mark() const {
    std::array<epoll_event, 256> events;
    const int count = epoll_wait(descriptor_, events.data(), events.size(), 0);
    for (int i = 0; i < count; ++i) *static_cast<bool*>(events[i].data.ptr) = true;
  }

  /// Readable while any of the set is.
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
  bool unread_ = false;
};

}  // namespace tpctrack
