#include "tracker/api/task_sharer.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <array>
#include <latch>
#include <stdexcept>
#include <string>
#include <thread>

namespace tpctrack::testing {
namespace {

TEST(TaskSharer, KeepsItsHelperOffThePinnedCallersProcessor) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  if (CPU_COUNT(&allowed) < 2) GTEST_SKIP() << "needs two processors";
  std::jthread([] {
    kernels::ThreadTeam(2, 0).pinCaller();
    TaskSharer sharer(2, 0);
    std::array<int, 2> processors{};
    std::latch bothRun(2);
    sharer.share(2, [&](int task) {
      bothRun.arrive_and_wait();
      processors.at(task) = sched_getcpu();
    });
    EXPECT_NE(processors[0], processors[1]);
  }).join();
}

TEST(TaskSharer, ThrowsTheFailureOfTheLowestTask) {
  for (const int threads : {1, 3}) {
    try {
      TaskSharer(threads).share(20, [](int task) {
        if (task % 7 == 5) throw std::invalid_argument(std::to_string(task));
      });
      ADD_FAILURE() << "nothing was thrown";
    } catch (const std::invalid_argument& error) {
      EXPECT_STREQ(error.what(), "5");
    }
  }
}

}  // namespace
}  // namespace tpctrack::testing
