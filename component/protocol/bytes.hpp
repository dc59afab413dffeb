// Bytes that are handed on without being copied.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

namespace tpctrack {

class SharedRegion;

/// Read-only bytes, at any alignment, that live as long as any copy of this handle.
class Bytes {
 public:
  Bytes() = default;
  /// `owner` keeps `view` alive, and the region that it lies in, if any.
  Bytes(std::shared_ptr<const void> owner, std::string_view view, const SharedRegion* region = nullptr)
      : owner_(std::move(owner)), view_(view), region_(region) {}

  /// Calls `fill(char*)` on `size` bytes of fresh, uncleared memory.
  template <class Fill>
  static Bytes make(std::size_t size, Fill fill) {
    const std::shared_ptr<char> memory(static_cast<char*>(::operator new(size)), [](char* p) { ::operator delete(p); });
    fill(memory.get());
    return {memory, {memory.get(), size}};
  }

  [[nodiscard]] std::string_view view() const { return view_; }
  [[nodiscard]] const char* data() const { return view_.data(); }
  [[nodiscard]] std::size_t size() const { return view_.size(); }
  /// The shared memory that they lie in, or null. If it is another process's, they may change while they are read.
  [[nodiscard]] const SharedRegion* region() const { return region_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_ = "";
  const SharedRegion* region_ = nullptr;
};

}  // namespace tpctrack
