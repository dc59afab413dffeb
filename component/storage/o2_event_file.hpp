// An event.N.dump of ALICE O2's standalone benchmark. All is little-endian. "CAv1" and a u32 geometry (1 for Run 2, 2
// for Run 3) are followed by blocks, each of which starts with a u32 type:
//
//   0   for each of the 36 slices, a u32 count and that many of: i32 id, i16 row, i16 flags, f32 x, y, z and charge
//   10  native clusters: a u32 count, that many records by slice and row, and a u32 count for each row of each slice
//
// A native record is a u32 with 64 times the time in its low 24 bits and flags above them, a u16 with 64 times the pad,
// two u8 widths, and a u16 peak and total charge. Its id is its position. A block does not state its length, so reading
// stops, with a warning, at a type that cannot be skipped.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "component/storage/pad_event.hpp"
#include "tracker/detector/detector.hpp"
#include "tracker/records/slice_clusters.hpp"

namespace tpctrack::o2dump {

inline constexpr int kSlices = 36;

struct Geometry {
  std::uint32_t code;
  std::size_t rows;
  /// The built-in detector that describes it.
  std::string_view detector;
};

/// The geometry with the detector's numbers of slices and rows, if there is one.
std::optional<Geometry> findGeometry(const Detector& detector);

/// Clusters of either form have flags if any of them has one.
struct DumpEvent {
  Geometry geometry;
  /// Those by x, y and z, if the file has that block.
  std::optional<std::vector<SliceClusters>> slices{};
  /// The native ones, if it has that block.
  std::optional<PadEvent> pads{};
  /// For people, if the file's end could not be read: where and why.
  std::optional<std::string> unread{};
};

/// Checks the layout and the counts, but not the clusters' values. Throws std::runtime_error, naming the file and the
/// cause.
DumpEvent readEvent(const std::filesystem::path& path);

/// The blocks' slices and rows must lie within the geometry.
void writeEvent(const std::filesystem::path& path, const Geometry& geometry, std::span<const ClusterColumns> blocks);
void writeEvent(const std::filesystem::path& path, const Geometry& geometry, std::span<const PadBlock> blocks);

}  // namespace tpctrack::o2dump
