// From a caller's columns, with their clusters in any order, to the body of an event.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "component/protocol/bytes.hpp"

namespace tpctrack {

/// Values at any alignment.
struct StridedColumn {
  const char* first = nullptr;
  /// Bytes from one value to the next.
  std::ptrdiff_t stride = 0;

  [[nodiscard]] const char* at(std::size_t index) const { return first + static_cast<std::ptrdiff_t>(index) * stride; }
};

/// Values have the types of v1::ClusterBlock.
struct StridedClusters {
  /// In the order of their fields.
  static constexpr std::array kWordColumns{"id", "row", "x", "y", "z", "charge"};

  std::size_t count = 0;
  StridedColumn slice;
  std::array<StridedColumn, kWordColumns.size()> words;
  std::optional<StridedColumn> readoutFlags;
};

/// Python's own encoding takes longer than the tracking. This takes one pass to count and one to copy.
class ClusterEncoder {
 public:
  explicit ClusterEncoder(std::uint32_t sliceCount) : sliceCount_(sliceCount) {}

  /// A v1::Event with a block for every slice, which is valid until the next call. Throws std::invalid_argument for too
  /// many clusters, or for a slice that the detector lacks.
  Bytes encode(const StridedClusters& clusters, float bz);

 private:
  /// Where a slice's columns lie in the body.
  struct Block {
    std::size_t count = 0;
    std::size_t filled = 0;
    std::array<std::uint8_t*, StridedClusters::kWordColumns.size()> words{};
    std::uint8_t* readoutFlags = nullptr;
  };

  std::vector<Block> count(const StridedClusters& clusters);
  void layOut(std::vector<Block>& blocks, bool hasFlags, float bz);

  std::uint32_t sliceCount_;
  /// A copy, since another thread could change the caller's column between the passes.
  std::vector<std::uint8_t> sliceOf_;
  /// Kept, since the page faults of fresh memory would take longer than the copy.
  std::vector<std::uint8_t> body_;
};

}  // namespace tpctrack
