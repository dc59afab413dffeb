// All that differs between g++, nvcc and C++ for OpenCL: qualifiers, exact arithmetic, hints, barriers and atomics.
#pragma once

#if defined(__CUDACC__)
#define TPC_DEVICE __host__ __device__ inline
#define TPC_INLINE __host__ __device__ __forceinline__
#define TPC_LAMBDA
#define TPC_UNROLL _Pragma("unroll")
#elif defined(__OPENCL_CPP_VERSION__)
// Only within one function can a compiler tell that a reference is to a thread's own variable, and use a register.
#define TPC_DEVICE inline __attribute__((always_inline))
#define TPC_INLINE TPC_DEVICE
#define TPC_LAMBDA __attribute__((always_inline))
#define TPC_UNROLL _Pragma("unroll")
#else
#define TPC_DEVICE inline
#define TPC_INLINE inline __attribute__((always_inline))
#define TPC_LAMBDA __attribute__((always_inline))
#define TPC_UNROLL _Pragma("GCC unroll 16")
#endif

#if defined(__CUDACC__) || defined(__OPENCL_CPP_VERSION__)
#define TPC_UNROLL_BY_FOUR _Pragma("unroll 4")
#else
#define TPC_UNROLL_BY_FOUR _Pragma("GCC unroll 4")
#endif

namespace tpctrack::kernels {

using Key = unsigned long;
static_assert(sizeof(Key) == 8);

#if defined(__CUDA_ARCH__)

TPC_INLINE float fma(float a, float b, float c) { return __fmaf_rn(a, b, c); }
TPC_INLINE float sqrt(float a) { return __fsqrt_rn(a); }
TPC_INLINE float abs(float a) { return fabsf(a); }
TPC_INLINE int bitsOf(float a) { return __float_as_int(a); }
TPC_INLINE int lowestBit(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

#else

TPC_INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
TPC_INLINE float sqrt(float a) { return __builtin_sqrtf(a); }
TPC_INLINE float abs(float a) { return __builtin_fabsf(a); }
TPC_INLINE int bitsOf(float a) { return __builtin_bit_cast(int, a); }
TPC_INLINE int lowestBit(unsigned bits) { return __builtin_ctz(bits); }
#endif

#if defined(__CUDA_ARCH__) || defined(__OPENCL_CPP_VERSION__)
TPC_INLINE void prefetchLine(const void* /*at*/) {}
TPC_INLINE char* asOnePointer(char* sum) { return sum; }
#else
/// GCC otherwise keeps an address's terms apart, and runs out of registers.
TPC_INLINE char* asOnePointer(char* sum) {
  asm("" : "+r"(sum));
  return sum;
}
/// Without the empty statement, GCC drops the call of a function that does nothing else.
TPC_INLINE void prefetchLine(const void* at) {
  __builtin_prefetch(at);
  asm volatile("");
}
#endif

// Only a device runs a block's threads side by side.
#if defined(__CUDA_ARCH__)
TPC_INLINE void blockBarrier() { __syncthreads(); }
#elif defined(__OPENCL_CPP_VERSION__)
TPC_INLINE void blockBarrier() { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
#else
TPC_INLINE void blockBarrier() {}
#endif

// The event* atomics are for memory that all of an event's work shares. The chunk* ones are for memory of one chunk
// of slices, which on a CPU belongs to one thread and needs no bus lock.
#if defined(__CUDA_ARCH__)

TPC_INLINE int eventAdd(int& target, int value) { return ::atomicAdd(&target, value); }
TPC_INLINE void eventOr(int& target, int value) { ::atomicOr(&target, value); }
TPC_INLINE void eventMax(int& target, int value) { ::atomicMax(&target, value); }
TPC_INLINE void eventMin(Key& target, Key value) {
  ::atomicMin(reinterpret_cast<unsigned long long*>(&target), static_cast<unsigned long long>(value));
}
TPC_INLINE int chunkAdd(int& target, int value) { return eventAdd(target, value); }
TPC_INLINE int chunkOr(int& target, int value) { return ::atomicOr(&target, value); }
TPC_INLINE void chunkMax(unsigned& target, unsigned value) { ::atomicMax(&target, value); }

#elif defined(__OPENCL_CPP_VERSION__)

TPC_INLINE int eventAdd(int& target, int value) { return __sync_fetch_and_add(&target, value); }
TPC_INLINE void eventOr(int& target, int value) { __sync_fetch_and_or(&target, value); }
TPC_INLINE void eventMax(int& target, int value) { __sync_fetch_and_max(&target, value); }
TPC_INLINE void eventMin(Key& target, Key value) {
  for (Key seen = target; value < seen;) seen = __sync_val_compare_and_swap(&target, seen, value);
}
TPC_INLINE int chunkAdd(int& target, int value) { return eventAdd(target, value); }
TPC_INLINE int chunkOr(int& target, int value) { return __sync_fetch_and_or(&target, value); }
TPC_INLINE void chunkMax(unsigned& target, unsigned value) { __sync_fetch_and_umax(&target, value); }

#else

template <class T, class Better>
TPC_INLINE void replaceIfBetter(T& target, T value, Better better) {
  T seen = __atomic_load_n(&target, __ATOMIC_RELAXED);
  while (better(value, seen) &&
         !__atomic_compare_exchange_n(&target, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

TPC_INLINE int eventAdd(int& target, int value) { return __atomic_fetch_add(&target, value, __ATOMIC_RELAXED); }
TPC_INLINE void eventOr(int& target, int value) { __atomic_fetch_or(&target, value, __ATOMIC_RELAXED); }
TPC_INLINE void eventMax(int& target, int value) {
  replaceIfBetter(target, value, [](int a, int b) { return a > b; });
}
TPC_INLINE void eventMin(Key& target, Key value) {
  replaceIfBetter(target, value, [](Key a, Key b) { return a < b; });
}
TPC_INLINE int chunkAdd(int& target, int value) { return (target += value) - value; }
TPC_INLINE int chunkOr(int& target, int value) {
  const int before = target;
  target = before | value;
  return before;
}
TPC_INLINE void chunkMax(unsigned& target, unsigned value) { target = value > target ? value : target; }

#endif

/// On the CPU an array may lie outside the arena, where arithmetic on the arena's pointer would be undefined.
TPC_INLINE char* addressAt(char* arena, long offset) {
#if defined(__CUDACC__) || defined(__OPENCL_CPP_VERSION__)
  return arena + offset;
#else
  return reinterpret_cast<char*>(reinterpret_cast<long>(arena) + offset);  // NOLINT(performance-no-int-to-ptr)
#endif
}

}  // namespace tpctrack::kernels
