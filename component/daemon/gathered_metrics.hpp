// Each change of a metric takes a lock or an atomic operation, and an event makes some thirty. These gather the changes
// of one thread until it flushes them for a scrape.
#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace tpctrack {

/// Seconds, from a small event's stage to a time-out.
constexpr std::array<double, 13> kTimeBuckets{1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10};

class GatheredCounter {
 public:
  explicit GatheredCounter(prometheus::Family<prometheus::Counter>& family) : counter_(family.Add({})) {}
  void add(double amount) { amount_ += amount; }
  void flush() { counter_.Increment(std::exchange(amount_, 0)); }

 private:
  prometheus::Counter& counter_;
  double amount_ = 0;
};

class GatheredTimes {
 public:
  explicit GatheredTimes(prometheus::Family<prometheus::Histogram>& family, const prometheus::Labels& labels = {})
      : histogram_(
            &family.Add(labels, prometheus::Histogram::BucketBoundaries(kTimeBuckets.begin(), kTimeBuckets.end()))) {}

  void add(double seconds) {
    ++counts_[std::ranges::count_if(kTimeBuckets, [&](double bound) { return bound < seconds; })];
    seconds_ += seconds;
  }

  void flush() {
    histogram_->ObserveMultiple({counts_.begin(), counts_.end()}, std::exchange(seconds_, 0));
    counts_ = {};
  }

 private:
  prometheus::Histogram* histogram_;
  std::array<std::uint64_t, kTimeBuckets.size() + 1> counts_{};
  double seconds_ = 0;
};

}  // namespace tpctrack
