// The arena in device memory. It starts with the workspace, of which the host keeps a copy to plan and launch by.
#pragma once

#include "gpu/backends/cuda/resources.cuh"
#include "gpu/pipeline/arena_plan.hpp"

namespace tpctrack::kernels {

class DeviceArena {
 public:
  explicit DeviceArena(const Geometry& geometry) : geometry_(geometry) {
    header_.reserve(sizeof(Workspace));
    new (header_.as()) Workspace{};
  }

  /// Makes room for an event, all in one batch, and sends its workspace.
  void begin(const EventConstants& constants, cudaStream_t stream) {
    Workspace& w = plan();
    const int hits = constants.sliceStart[kSliceCapacity];
    if (ArenaSize size = size_; size.cover({hits, hits, constants.room})) {
      size_ = {};
      ArenaPlanner planner(&w, sizeof w, constants.settings, geometry_.rows, size);
      planner.planEvent(w);
      planner.planBatch(w);
      bytes_ = planner.bytes();
      memory_.reserve(bytes_);
      check(cudaMemsetAsync(memory_.as(), 0, bytes_, stream), "clearing the arena");
      send(w.geometry, &geometry_, 1, stream);
      size_ = size;
    }
    static_cast<EventConstants&>(w) = constants;
    w.capacity = capacitiesFor(constants.settings, hits, hits, constants.room);
    w.firstSlice = 0;
    w.endSlice = 2 * geometry_.sectors;
    check(cudaMemcpyAsync(memory_.as(), &w, sizeof w, cudaMemcpyHostToDevice, stream), "sending the workspace");
  }

  /// The host's copy. Its buffers name places; they cannot be read.
  [[nodiscard]] Workspace& plan() const { return *header_.as<Workspace>(); }
  [[nodiscard]] Workspace* workspace() const { return memory_.as<Workspace>(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  template <class T>
  [[nodiscard]] T* onDevice(const Buffer<T>& buffer) const {
    return reinterpret_cast<T*>(memory_.as() + (reinterpret_cast<const char*>(&buffer) - header_.as()) + buffer.offset);
  }

  template <class T>
  void send(const Buffer<T>& to, const T* from, std::size_t count, cudaStream_t stream) const {
    check(cudaMemcpyAsync(onDevice(to), from, count * sizeof(T), cudaMemcpyHostToDevice, stream),
          "copying to the device");
  }

  /// The copy is there once the stream has been waited for.
  template <class T>
  const T* fetch(const Buffer<T>& from, std::size_t count, PinnedMemory& to, cudaStream_t stream) const {
    to.reserve(std::max<std::size_t>(count, 1) * sizeof(T));
    check(cudaMemcpyAsync(to.as(), onDevice(from), count * sizeof(T), cudaMemcpyDeviceToHost, stream),
          "copying from the device");
    return to.as<T>();
  }

 private:
  Geometry geometry_;
  PinnedMemory header_;
  DeviceMemory memory_;
  ArenaSize size_;
  std::size_t bytes_ = 0;
};

}  // namespace tpctrack::kernels
