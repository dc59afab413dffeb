// The threads that work on one item together: a warp in CUDA, and a single thread elsewhere. All of them run the same
// code and take the same branches, except where they deal out the item's hits. No result depends on their number.
#pragma once

#include "tracker/lanes/lanes.hpp"

namespace tpctrack::kernels {

/// The threads of a warp. Grids have this many for each item of a crew's kernel.
enum : int { kMostCrewThreads = 32 };

/// A crew of one. Every thread of a crew must come to each of these calls.
struct Solo {
  static constexpr int kThreads = 1;

  static TPC_INLINE int thread() { return 0; }
  /// A bit for each thread that says yes.
  static TPC_INLINE unsigned vote(bool yes) { return yes ? 1 : 0; }
  static TPC_INLINE int sum(int value) { return value; }
  /// Of the threads below this one.
  static TPC_INLINE int sumBefore(int /*value*/) { return 0; }
  static TPC_INLINE int count(bool yes) { return yes ? 1 : 0; }
  static TPC_INLINE int countBefore(bool /*yes*/) { return 0; }
  template <class Value>
  static TPC_INLINE Value of(int /*thread*/, const Value& value) {
    return value;
  }
  /// What the threads wrote before it, they may read after it.
  static TPC_INLINE void meet() {}
};

#if defined(__CUDA_ARCH__)

struct Crew {
  static constexpr int kThreads = kMostCrewThreads;
  static constexpr unsigned kAll = ~0U;

  static TPC_INLINE int thread() { return static_cast<int>(threadIdx.x) % kThreads; }
  static TPC_INLINE unsigned vote(bool yes) { return __ballot_sync(kAll, yes); }
  static TPC_INLINE int sum(int value) {
    TPC_UNROLL
    for (int step = 1; step < kThreads; step *= 2) value += __shfl_xor_sync(kAll, value, step);
    return value;
  }
  static TPC_INLINE int sumBefore(int value) {
    int upTo = value;
    TPC_UNROLL
    for (int step = 1; step < kThreads; step *= 2) {
      const int below = __shfl_up_sync(kAll, upTo, step);
      upTo += thread() < step ? 0 : below;
    }
    return upTo - value;
  }
  static TPC_INLINE int count(bool yes) { return __popc(vote(yes)); }
  static TPC_INLINE int countBefore(bool yes) { return __popc(vote(yes) & ((1U << thread()) - 1)); }
  template <class Value>
  static TPC_INLINE Value of(int thread, const Value& value) {
    struct Words {
      int word[sizeof(Value) / sizeof(int)];
    };
    Words words = __builtin_bit_cast(Words, value);
    TPC_UNROLL
    for (int& word : words.word) word = __shfl_sync(kAll, word, thread);
    return __builtin_bit_cast(Value, words);
  }
  static TPC_INLINE void meet() { __syncwarp(); }
};

#else

using Crew = Solo;

#endif

/// The thread that writes what the whole crew has worked out.
TPC_INLINE bool leadsCrew() { return Crew::thread() == 0; }

/// A bit for each lane of each thread. A crew of several threads has no vectors.
TPC_INLINE unsigned crewBits(bool mask) { return Crew::vote(mask); }
template <class VectorMask>
TPC_INLINE unsigned crewBits(VectorMask mask) {
  return laneBits(mask);
}

template <class Real>
TPC_INLINE int countInCrew(Mask<Real> mask) {
  if constexpr (Crew::kThreads > 1) return Crew::count(any(mask));
  return countLanes(mask);
}

/// For each lane of each thread, how many before it are chosen.
template <class Real>
TPC_INLINE Int<Real> countEachBefore(Mask<Real> chosen) {
  if constexpr (Crew::kThreads > 1) return Crew::countBefore(any(chosen));
  const Int<Real> one = bitWhere<Real>(chosen, 1);
  return runningSum(one) - one;
}

/// As storeWhere, for all the crew's threads. Gives how many it stored.
template <class Real>
TPC_INLINE int storeForCrew(Mask<Real> chosen, int* to, Int<Real> value) {
  storeWhere(chosen, to + Crew::countBefore(any(chosen)), value);
  return countInCrew<Real>(chosen);
}

/// The first thread calls it, and all get what it gives.
template <class Call>
TPC_INLINE int onceForCrew(Call call) {
  return Crew::of(0, leadsCrew() ? call() : 0);
}

/// Each thread takes some of the indices below `count`, and may not call the crew meanwhile.
template <class Visit>
TPC_INLINE void dealOut(int count, Visit visit) {
  TPC_UNROLL_BY_FOUR
  for (int index = Crew::thread(); index < count; index += Crew::kThreads) visit(index);
}

/// Of a record of floats, so that neighbouring threads touch neighbouring words.
template <class To, class From>
TPC_INLINE void copyForCrew(To& to, const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  constexpr int kBytes = sizeof(To);
  float* __restrict target = reinterpret_cast<float*>(&to);
  const auto* source = reinterpret_cast<const float*>(&from);
  dealOut(kBytes / int{sizeof(float)}, [=](int i) { target[i] = source[i]; });
}

/// The threads try `test` on the indices below `count` side by side. All then visit those that passed, in order.
template <class Test, class Visit>
TPC_INLINE void forEachThat(int count, Test test, Visit visit) {
  if constexpr (Crew::kThreads == 1) {
    for (long index = 0; index < count; ++index) {
      if (__builtin_expect(test(index), 0)) visit(static_cast<int>(index));
    }
    return;
  }
  for (int first = 0; first < count; first += Crew::kThreads) {
    const int index = first + Crew::thread();
    for (unsigned passed = Crew::vote(index < count && test(index)); passed != 0; passed &= passed - 1) {
      visit(first + lowestBit(passed));
    }
  }
}

/// For how many indices below `count` a test holds, which holds for the first few and for no others. Each round cuts
/// what is left into one part more than there are threads.
template <class Threads = Solo, class Test>
TPC_INLINE int countWhile(int count, Test test) {
  int first = 0;
  while (count > 0) {
    const int step = (count + Threads::kThreads) / (Threads::kThreads + 1);
    const int reach = step * (Threads::thread() + 1);
    const int passed = Threads::count(reach <= count && test(first + reach - 1));
    first += step * passed;
    count = Threads::kThreads == 1 || passed == Threads::kThreads ? count - step * Threads::kThreads
                                                                  : min(step - 1, count - step * passed);
  }
  return first;
}

/// The threads make the terms side by side: make(index, term) says whether there is one. All then take them in order,
/// so that a sum of floats has the same bits for any crew.
template <class Threads, class Term, class Make, class Take>
TPC_INLINE void takeInOrder(int first, int end, int stride, Make make, Take take) {
  for (; first < end; first += stride * Threads::kThreads) {
    const int index = first + stride * Threads::thread();
    Term term{};
    for (unsigned made = Threads::vote(index < end && make(index, term)); made != 0; made &= made - 1) {
      take(Threads::of(lowestBit(made), term));
    }
  }
}

}  // namespace tpctrack::kernels
