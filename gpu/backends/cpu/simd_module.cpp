// Built once for each instruction set.
#include "gpu/lanes/simd.hpp"

#include "gpu/backends/cpu/cpu_backend.hpp"
#include "gpu/backends/export_backend.hpp"

// Highway falls back to narrower vectors without a word.
static_assert(tpctrack::kernels::kSimdWidth == TPC_SIMD_WIDTH);

const TpctrackBackend* tpctrack_backend_v1() {
  using namespace tpctrack::kernels;
  return exportBackend<CpuBackend<CpuShape<SimdReal>>>();
}
