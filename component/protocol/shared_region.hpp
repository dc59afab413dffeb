// Memory that two processes of one node map. It has no name in any folder, so the system frees it with its last user,
// however that ends. It is sealed: nobody can shrink it, and only its owner can write to it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "component/protocol/bytes.hpp"
#include "tpctrack/v1/envelope.pb.h"

namespace tpctrack {

/// Addresses only: a page costs memory once it has been touched.
inline constexpr std::uint64_t kMaxRegionBytes = std::uint64_t{1} << 34U;

class SharedRegion {
 public:
  /// Makes one that this process owns. Throws std::runtime_error.
  explicit SharedRegion(std::size_t size);
  /// Maps the one that the handle names, to be read. Throws std::runtime_error with the cause if it is no sealed region
  /// of that token, or belongs to another user.
  explicit SharedRegion(const v1::BodyHandle& handle);
  ~SharedRegion();
  SharedRegion(const SharedRegion&) = delete;
  SharedRegion& operator=(const SharedRegion&) = delete;

  [[nodiscard]] std::span<char> memory() const { return memory_; }
  [[nodiscard]] bool isOwn() const { return isOwn_; }
  /// For bytes that lie in a region of this process's own.
  void describe(const Bytes& bytes, v1::BodyHandle& handle) const;

  /// From now on nothing is to be written where a body has been, since a reader that was given up may still be there.
  void retire() const { isRetired_ = true; }
  [[nodiscard]] bool isRetired() const { return isRetired_; }

 private:
  struct Mapping;

  std::unique_ptr<Mapping> mapping_;
  std::span<char> memory_;
  std::uint64_t token_;
  bool isOwn_;
  mutable std::atomic<bool> isRetired_ = false;
};

/// Whether another process may change them while they are read.
inline bool isBorrowed(const Bytes& bytes) { return bytes.region() != nullptr && !bytes.region()->isOwn(); }

}  // namespace tpctrack
