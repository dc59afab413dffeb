#include "gpu/backends/cpu/thread_team.hpp"

#include <immintrin.h>
#include <sched.h>

#include <chrono>

namespace tpctrack::kernels {
namespace {

/// Waits for a value to change. The next kernel is mostly nearer than a sleep and a wake-up, so it spins first.
int awaitChange(const std::atomic<int>& value, int seen) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (value.load(std::memory_order_acquire) == seen) {
    if (std::chrono::steady_clock::now() > deadline) value.wait(seen, std::memory_order_acquire);
    _mm_pause();
  }
  return value.load(std::memory_order_acquire);
}

}  // namespace

StandardArithmetic::StandardArithmetic() : saved_(_mm_getcsr()) { _mm_setcsr(_MM_MASK_MASK); }
StandardArithmetic::~StandardArithmetic() { _mm_setcsr(saved_); }

ThreadTeam::ThreadTeam(int threads, bool /*pinned*/) {
  try {
    for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { help(thread); });
  } catch (...) {
    stop();
    throw;
  }
}

ThreadTeam::~ThreadTeam() { stop(); }

void ThreadTeam::stop() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadTeam::shareErased(int tasks, const void* work, Call call) {
  work_ = work;
  call_ = call;
  unfinished_.store(tasks, std::memory_order_relaxed);
  untaken_.store(tasks, std::memory_order_release);
  ++generation_;
  generation_.notify_all();
  takeTasks(0);
  // Only tasks are waited for, so a helper that has not woken up holds nothing back.
  for (int left = unfinished_.load(std::memory_order_acquire); left != 0;) left = awaitChange(unfinished_, left);
}

void ThreadTeam::takeTasks(int thread) {
  int done = 0;
  for (int task = 0; (task = untaken_.fetch_sub(1, std::memory_order_acquire)) > 0; ++done) {
    call_(work_, thread, task - 1);
  }
  if (done > 0 && unfinished_.fetch_sub(done, std::memory_order_acq_rel) == done) unfinished_.notify_one();
}

void ThreadTeam::help(int thread) {
  const StandardArithmetic arithmetic;
  for (int seen = awaitChange(generation_, 0); !stopping_; seen = awaitChange(generation_, seen)) takeTasks(thread);
}

}  // namespace tpctrack::kernels
