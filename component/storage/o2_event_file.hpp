// An event.N.dump of ALICE O2's standalone benchmark, as docs/peer.md lays it out.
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
