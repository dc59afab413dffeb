// Checked CUDA calls, and the owners of what they make.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

namespace tpctrack::kernels {

inline void check(cudaError_t status, const char* what) {
  if (status == cudaSuccess) return;
  // Clears the error, which would otherwise fail the next event's first launch too.
  static_cast<void>(cudaGetLastError());
  throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
}

/// A destructor cannot throw, and a device that fails here fails the next checked call too.
template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    static_cast<void>(Release(handle));
  }
};

using Stream = std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>>;
using TimeMark = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;

inline Stream makeStream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

inline TimeMark makeTimeMark() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return TimeMark(event);
}

enum class Place { kDevice, kPinnedHost };

/// Memory that is kept from event to event, and grows with a quarter to spare.
template <Place Where>
class Memory {
 public:
  /// Growing drops the contents.
  void reserve(std::size_t bytes) {
    if (bytes <= bytes_) return;
    memory_.reset();
    bytes_ = 0;
    void* start = nullptr;
    const std::size_t wanted = bytes + bytes / 4;
    if constexpr (Where == Place::kDevice) {
      check(cudaMalloc(&start, wanted), "allocating device memory");
    } else {
      check(cudaMallocHost(&start, wanted), "allocating pinned memory");
    }
    memory_.reset(start);
    bytes_ = wanted;
  }

  template <class T = char>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct Free {
    void operator()(void* start) const {
      static_cast<void>(Where == Place::kDevice ? cudaFree(start) : cudaFreeHost(start));
    }
  };

  std::unique_ptr<void, Free> memory_;
  std::size_t bytes_ = 0;
};

using DeviceMemory = Memory<Place::kDevice>;
using PinnedMemory = Memory<Place::kPinnedHost>;

}  // namespace tpctrack::kernels
