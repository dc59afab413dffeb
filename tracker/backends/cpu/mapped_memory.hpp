// Zeroed memory that costs nothing until it is touched.
#pragma once

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>

namespace tpctrack::kernels {

class MappedMemory {
 public:
  MappedMemory() = default;
  ~MappedMemory() { release(); }
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;

  /// Drops what it held.
  void reset(std::size_t bytes) {
    release();
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
      throw std::system_error(errno, std::generic_category(), "no memory for " + std::to_string(bytes) + " bytes");
    }
    start_ = start;
    bytes_ = bytes;
    preferSmallPages();
  }

  /// A huge page in the sparse tail of an array would be mostly waste.
  void preferSmallPages() const { madvise(start_, bytes_, MADV_NOHUGEPAGE); }

  static constexpr std::size_t kHugePageBytes = std::size_t{2} << 20U;

  /// For a range that is filled densely and read at random.
  void preferHugePages(std::size_t offset, std::size_t bytes) const {
    constexpr std::size_t kPage = 4096;
    madvise(data() + offset / kPage * kPage, bytes + offset % kPage, MADV_HUGEPAGE);
  }

  [[nodiscard]] char* data() const { return static_cast<char*>(start_); }
  [[nodiscard]] std::size_t size() const { return bytes_; }

  /// 0 unless AddressSanitizer is on.
  static constexpr std::size_t kFenceBytes = __has_feature(address_sanitizer) ? 4096 : 0;

  /// Makes kFenceBytes from `offset` on an error to touch.
  void fence([[maybe_unused]] std::size_t offset) const { ASAN_POISON_MEMORY_REGION(data() + offset, kFenceBytes); }

 private:
  void release() {
    ASAN_UNPOISON_MEMORY_REGION(start_, bytes_);
    if (start_ != nullptr) munmap(start_, bytes_);
    start_ = nullptr;
    bytes_ = 0;
  }

  void* start_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace tpctrack::kernels
