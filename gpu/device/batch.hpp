// Lays a launch's events out as arena.hpp shows. Pinned staging memory mirrors the arena up to the end of the reports.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "gpu/device/plan.hpp"
#include "tracker/backends/module.hpp"
#include "tracker/sequence/arena_plan.hpp"

namespace tpctrack::kernels {

class Batch {
 public:
  /// For debugging, arrays can be kept from sharing memory, so that one which nothing wrote holds nothing plausible.
  explicit Batch(const Geometry& geometry, bool keepsArraysApart = false)
      : rows_(geometry.rows),
        slices_(geometry.slices),
        options_{.fenceBytes = keepsArraysApart ? kArenaAlignment : 0} {}

  /// Takes the leading jobs that can share a plan, are of like size and fit `arenaLimit` bytes, and gives their number.
  std::size_t take(std::span<const TpctrackJob> jobs, std::size_t arenaLimit);
  /// Writes all that is sent, but for the geometry and the distortion map. It is the one copy of the clusters on the
  /// host.
  void arrange(std::span<const TpctrackJob> jobs, std::byte* staging);

  [[nodiscard]] const PlanShape& shape() const { return shape_; }
  [[nodiscard]] const DeviceProgram& program() const { return *programs_.at(shape_.task); }
  [[nodiscard]] std::size_t arenaBytes() const { return packedOffset() + sizes_.packed; }
  [[nodiscard]] std::size_t stagingBytes() const { return areasOffset(); }
  [[nodiscard]] std::size_t offsetsEnd() const;
  /// It is the same for all batches that have a map.
  [[nodiscard]] std::size_t mapOffset() const;
  [[nodiscard]] std::size_t mapBytes() const { return mapBytes_; }
  [[nodiscard]] std::size_t inputsOffset() const { return mapOffset() + alignedTo(kArenaAlignment, mapBytes_); }
  [[nodiscard]] std::size_t reportsOffset() const { return inputsOffset() + sizes_.inputs; }
  [[nodiscard]] std::size_t reportsBytes() const { return events_ * sizeof(Report); }
  [[nodiscard]] std::size_t packedOffset() const { return areasOffset() + sizes_.areas; }

  /// Once the reports are in the staging memory. Throws if they are not those of a launch that went well.
  [[nodiscard]] std::size_t packedBytes(const std::byte* staging) const;
  /// Points each event's result into the two.
  void unpack(const std::byte* staging, const std::byte* packed, TpctrackResult* results) const;

  /// In a copy of the arena.
  static Addresses firstEventIn(std::byte* arena) {
    return {reinterpret_cast<char*>(arena), &reinterpret_cast<const ArenaStart*>(arena)->firstOffset};
  }

 private:
  /// Bytes.
  struct Sizes {
    std::size_t inputs = 0;
    std::size_t areas = 0;
    std::size_t packed = 0;
  };

  [[nodiscard]] std::size_t areasOffset() const;
  [[nodiscard]] std::span<const Report> reportsIn(const std::byte* staging) const;
  const ArenaPlan& areaPlanFor(const TpctrackJob& job);
  /// Writes them from `start` on, and says in `offsets` where each lies.
  void arrangeInputs(const TpctrackJob& job, std::byte* staging, std::size_t start, long* offsets);

  int rows_;
  int slices_;
  ArenaOptions options_;
  /// By Task::index.
  std::array<std::optional<DeviceProgram>, Task::kCount> programs_;
  /// By task, hits and capacity scale.
  std::map<std::tuple<int, int, int>, ArenaPlan> areaPlans_;
  std::size_t events_ = 0;
  std::size_t mapBytes_ = 0;
  Sizes sizes_;
  PlanShape shape_;
};

}  // namespace tpctrack::kernels
