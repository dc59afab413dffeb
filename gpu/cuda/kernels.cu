// The kernels' entry points, in CUDA.
#include "gpu/cuda/kernels.hpp"
#include "gpu/device/entries.hpp"

using namespace tpctrack::kernels;

// Bounds that ask for one resident block leave the compiler all the registers that a thread can have. A slice's block
// is so large that it would then have a multiprocessor to itself, and it needs few.
#define TPC_KERNEL(name, kind, ...)                                                                                    \
  extern "C" __global__ void __launch_bounds__(Kind::kind == Kind::kEachBlock ? int{kMaxBlockThreads} : kGroupThreads, \
                                               Kind::kind == Kind::kEachBlock ? 2 : 1)                                 \
      name(char* arena, Arguments arguments) {                                                                         \
    extern __shared__ Unit shared[];                                                                                   \
    const GridThread thread{int(blockIdx.y), int(blockIdx.x), int(gridDim.x), int(threadIdx.x), int(blockDim.x)};      \
    runThread<Kind::kind, __VA_ARGS__>(arena, arguments, thread, shared);                                              \
  }
#include "kernel_list.inc"
#undef TPC_KERNEL

const void* tpctrack::kernels::cudaEntryPoint(std::string_view wanted) {
#define TPC_KERNEL(name, ...) \
  if (wanted == #name) return reinterpret_cast<const void*>(name);
#include "kernel_list.inc"
  return nullptr;
}
