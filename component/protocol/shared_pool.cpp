#include "component/protocol/shared_pool.hpp"

#include <vector>

#include <boost/interprocess/managed_external_buffer.hpp>

#include "component/protocol/shared_region.hpp"

namespace tpctrack {
namespace {

/// Room for several of the largest bodies. A full region is followed by another.
constexpr std::size_t kPoolRegionBytes = 4 * kMaxBodyBytes;
static_assert(kPoolRegionBytes <= kMaxRegionBytes);

}  // namespace

class SharedPool::Heap {
 public:
  Heap() : blocks_(boost::interprocess::create_only, region_.memory().data(), region_.memory().size()) {}

  /// Null if it is full or retired.
  char* allocate(std::size_t size) {
    const std::lock_guard lock(mutex_);
    // The allocator keeps its lists in the free blocks.
    if (region_.isRetired()) return nullptr;
    for (char* block : released_) blocks_.deallocate(block);
    released_.clear();
    return static_cast<char*>(blocks_.allocate(size, std::nothrow));
  }

  /// Leaves the work to the next thread that allocates, of which there may be many, while one thread releases all.
  void release(char* block) {
    const std::lock_guard lock(mutex_);
    released_.push_back(block);
  }

  [[nodiscard]] const SharedRegion& region() const { return region_; }

 private:
  std::mutex mutex_;
  SharedRegion region_{kPoolRegionBytes};
  boost::interprocess::managed_external_buffer blocks_;
  std::vector<char*> released_;
};

Bytes SharedPool::make(std::size_t size, const std::function<void(char*)>& fill) {
  checkedBodySize(size);
  std::unique_lock lock(mutex_);
  char* block = heap_ ? heap_->allocate(size) : nullptr;
  while (block == nullptr) {
    heap_ = std::make_shared<Heap>();
    block = heap_->allocate(size);
  }
  const SharedRegion* region = &heap_->region();
  const std::shared_ptr<char> owner(block, [heap = heap_](char* freed) { heap->release(freed); });
  lock.unlock();
  fill(block);
  return {owner, {block, size}, region};
}

Message SharedPool::share(Message message) {
  if (!message.isEvent()) return message;
  const auto copy = [this](Bytes& body) {
    if (body.region() != nullptr && body.region()->isOwn()) return;
    body = make(body.size(), [&](char* to) { body.view().copy(to, body.size()); });
  };
  copy(message.body);
  for (Bytes& more : message.moreBodies) copy(more);
  return message;
}

}  // namespace tpctrack
