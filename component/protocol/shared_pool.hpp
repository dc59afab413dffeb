// Makes bodies in shared memory, so that a message can carry their handles. Any thread may use it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "component/protocol/message.hpp"

namespace tpctrack {

class SharedPool {
 public:
  /// As Bytes::make(). The memory is used again once the bytes are gone, which may be after the pool. Throws
  /// std::runtime_error if the system gives no shared memory.
  Bytes make(std::size_t size, const std::function<void(char*)>& fill);
  /// The message, with copies of its bodies if it is an event's.
  Message share(Message message);

 private:
  class Heap;

  std::mutex mutex_;
  std::shared_ptr<Heap> heap_;
};

/// In the pool, if there is one.
template <class Fill>
Bytes makeBody(SharedPool* pool, std::size_t size, Fill fill) {
  return pool != nullptr ? pool->make(size, fill) : Bytes::make(size, fill);
}

}  // namespace tpctrack
