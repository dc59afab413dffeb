#include "gpu/device/slot.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "gpu/device/drills.hpp"

namespace tpctrack::kernels {
namespace {

/// Seconds on top of the time limit wherever a driver may compile kernels: at the start, and at each one's first
/// launch.
constexpr double kTimeToCompile = 600;

/// A device of this module hangs. Its driver may then block any call, of any slot.
std::atomic<bool> driverHangs{false};

/// Asks for a quarter more, within `limit`, and failing that for just `bytes`. Gives what it got.
template <class Allocate>
std::size_t allocateWithSpare(std::size_t bytes, std::size_t limit, Allocate allocate) {
  const std::size_t withSpare = std::min(bytes + bytes / 4, limit);
  try {
    allocate(withSpare);
    return withSpare;
  } catch (const std::runtime_error&) {
    allocate(bytes);
    return bytes;
  }
}

class ProfilerRange {
 public:
  ProfilerRange(const Driver& driver, const char* name) : driver_(driver) { driver_.beginRange(name); }
  ~ProfilerRange() { driver_.endRange(); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;

 private:
  const Driver& driver_;
};

}  // namespace

void Slot::Closer::operator()(Slot* slot) const {
  if (driverHangs) return;
  if (slot->thread_.run([slot] { slot->queue_.reset(); }, slot->options_.timeLimitSeconds)) {
    delete slot;
  } else {
    driverHangs = true;
  }
}

Slot::Slot(const Driver& driver, const DeviceInfo& device, const TpctrackSetup& setup)
    : driver_(driver),
      options_(setup.device),
      geometry_(*setup.geometry),
      arenaLimit_(
          std::min(options_.memoryBytes > 0 ? options_.memoryBytes / options_.sharers : SIZE_MAX, device.largestArena)),
      device_(device),
      batch_(geometry_, options_.debug != 0),
      hasRun_(kernelEntries().size()) {}

void Slot::open(int device) {
  watch("the start", options_.timeLimitSeconds + kTimeToCompile, [this, device] {
    queue_ = driver_.open(device);
    // Growing would free the old arena, which may wait for every stream of the device.
    if (options_.memoryBytes > 0 && arenaLimit_ > 0) {
      queue_->resizeArena(arenaLimit_);
      arenaBytes_ = arenaLimit_;
    }
  });
}

void Slot::watch(const char* what, double seconds, std::function<void()> task) {
  if (driverHangs) throw std::runtime_error("an earlier launch still hangs");
  taskName_ = what;
  task_ = std::move(task);
  // A profiler gives a launch to the range that is open on the thread which makes it.
  const auto inRange = [this] {
    const ProfilerRange range(driver_, taskName_);
    task_();
  };
  if (thread_.run(inRange, seconds)) return;
  driverHangs = true;
  std::ostringstream message;
  message << what << " ran past the time limit of " << seconds << " s";
  throw std::runtime_error(message.str());
}

std::size_t Slot::run(std::span<const TpctrackJob> jobs, TpctrackResult* results) {
  if (failed_) throw std::runtime_error("the device has failed before");
  // An observer is shown one event.
  jobs = jobs.first(batch_.take(jobs.front().observer.show != nullptr ? jobs.first(1) : jobs, arenaLimit_));
  if (jobs.empty()) return 0;
  failed_ = true;
  track(jobs, results);
  failed_ = false;
  ++launches_;
  return jobs.size();
}

void Slot::track(std::span<const TpctrackJob> jobs, TpctrackResult* results) {
  reserve();
  const auto start = std::chrono::steady_clock::now();
  {
    const ProfilerRange range(driver_, "the copy into pinned memory");
    batch_.arrange(jobs, staging_.start);
    stageMap(jobs.front());
  }
  stageSeconds_ = {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};

  choosePlan(jobs.front().constants->settings);
  const double seconds = timeLimit(*plan_);
  if (options_.debug != 0 || jobs.front().observer.show != nullptr) {
    runStepByStep(jobs.front(), seconds);
  } else {
    watch("a launch", seconds, [this] {
      send();
      queue_->run(*plan_);
      injectFault();
      fetch();
    });
  }
  batch_.unpack(staging_.start, outputs_.start, results);
  shareTimes(jobs, results);
}

void Slot::reserve() {
  if (batch_.arenaBytes() <= arenaBytes_ && batch_.stagingBytes() <= staging_.bytes) return;
  watch("an allocation", options_.timeLimitSeconds, [this] {
    if (batch_.arenaBytes() > arenaBytes_) {
      arenaBytes_ =
          allocateWithSpare(batch_.arenaBytes(), arenaLimit_, [this](std::size_t size) { queue_->resizeArena(size); });
      geometryIsSent_ = false;
    }
    growPinned(PinnedUse::kStaging, staging_, batch_.stagingBytes());
  });
  std::memcpy(staging_.start, &geometry_, sizeof geometry_);
}

void Slot::stageMap(const TpctrackJob& job) {
  const std::pair map(job.distortionSerial, batch_.mapOffset());
  sendsMap_ = batch_.mapBytes() > 0 && (!geometryIsSent_ || map != heldMap_);
  heldMap_ = map;
  if (sendsMap_) std::memcpy(staging_.start + batch_.mapOffset(), job.distortionPoints, batch_.mapBytes());
}

void Slot::choosePlan(const Settings& settings) {
  auto found = plans_.find(batch_.shape());
  if (found == plans_.end()) {
    const PlanShape& shape = batch_.shape();
    const Capacity capacity = capacityFor(settings, geometry_.rows, {shape.hits, shape.hits, shape.capacityScale});
    found = plans_.emplace(batch_.shape(), makePlan(batch_.program(), capacity, shape.events, device_)).first;
  }
  plan_ = &found->second;
}

double Slot::timeLimit(const Plan& plan) {
  bool cold = false;
  for (const Step& step : plan.steps) {
    if (const auto* launch = std::get_if<Launch>(&step); launch != nullptr && !hasRun_[launch->kernel]) {
      hasRun_[launch->kernel] = cold = true;
    }
  }
  return options_.timeLimitSeconds + (cold ? kTimeToCompile : 0);
}

void Slot::runStepByStep(const TpctrackJob& job, double seconds) {
  const auto runAlone = [&](const char* name, std::function<void()> task) {
    try {
      watch(name, seconds, std::move(task));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error("in " + std::string(name) + ": " + error.what());
    }
  };
  runAlone("the copy to the device", [this] {
    send();
    queue_->wait();
  });
  for (const Step& step : plan_->steps) {
    if (const auto* launch = std::get_if<Launch>(&step)) {
      runAlone(kernelEntries()[launch->kernel].name.c_str(), [this, launch] {
        queue_->launch(*launch);
        injectFault();
        queue_->wait();
      });
    } else if (const auto* time = std::get_if<Timestamp>(&step)) {
      runAlone("a stage's timestamp", [this, time] { queue_->timestamp(time->number); });
    } else if (job.observer.show != nullptr) {
      showArena(std::get<TraceStep>(step), job, seconds);
    }
  }
  runAlone("the copy from the device", [this] { fetch(); });
}

void Slot::showArena(const TraceStep& trace, const TpctrackJob& job, double seconds) {
  arenaCopy_.resize(std::max(arenaCopy_.size(), batch_.packedOffset() / sizeof(CacheLine)));
  auto* copy = reinterpret_cast<std::byte*>(arenaCopy_.data());
  watch("a copy of the arena", seconds, [this, copy] {
    queue_->fetch(0, copy, batch_.packedOffset());
    queue_->wait();
  });
  trace.show(trace.arguments, Batch::firstEventIn(copy), job.observer);
}

void Slot::shareTimes(std::span<const TpctrackJob> jobs, TpctrackResult* results) const {
  const auto weight = [](const TpctrackJob& job) { return clustersOf(job) + 1.0; };
  double total = 0;
  for (const TpctrackJob& job : jobs) total += weight(job);
  for (const TpctrackJob& job : jobs) {
    std::ranges::transform(stageSeconds_, results++->stageSeconds,
                           [&](double all) { return all * weight(job) / total; });
  }
}

void Slot::growPinned(PinnedUse use, Pinned& pinned, std::size_t bytes) {
  if (bytes <= pinned.bytes) return;
  pinned.bytes =
      allocateWithSpare(bytes, SIZE_MAX, [&](std::size_t size) { pinned.start = queue_->resizePinned(use, size); });
}

void Slot::send() {
  queue_->timestamp(0);
  if (!std::exchange(geometryIsSent_, true)) queue_->send(staging_.start, 0, sizeof geometry_);
  const auto sendPart = [this](std::size_t first, std::size_t end) {
    queue_->send(staging_.start + first, first, end - first);
  };
  if (batch_.mapBytes() == 0) {
    sendPart(sizeof geometry_, batch_.reportsOffset());
  } else {
    sendPart(sizeof geometry_, batch_.offsetsEnd());
    sendPart(sendsMap_ ? batch_.mapOffset() : batch_.inputsOffset(), batch_.reportsOffset());
  }
  if (options_.debug == 0) return;
  Launch spoiling = batch_.program().spoiling;
  spoiling.events = batch_.shape().events;
  queue_->launch(spoiling);
}

/// The driver itself fails or hangs, with the launch's work under way.
void Slot::injectFault() {
  if (launches_ != options_.injectAtLaunch) return;
  if (options_.injectedFault == TpctrackFault::kHang) {
    // Steps of 1 ns would take four times the limit.
    Launch stalling = batch_.program().stalling;
    stalling.arguments.member[offsetof(Stall, millionsOfSteps) / sizeof(Connection)].array =
        static_cast<int>(std::ceil(4000 * options_.timeLimitSeconds));
    queue_->launch(stalling);
  }
  if (options_.injectedFault == TpctrackFault::kError) queue_->provokeError();
  if (options_.injectedFault == TpctrackFault::kOutOfMemory) {
    queue_->wait();
    queue_->resizeArena(std::size_t{1} << 50U);
  }
}

void Slot::fetch() {
  queue_->fetch(batch_.reportsOffset(), staging_.start + batch_.reportsOffset(), batch_.reportsBytes());
  queue_->wait();
  const std::size_t bytes = batch_.packedBytes(staging_.start);
  growPinned(PinnedUse::kOutputs, outputs_, bytes + sizeof(Unit));
  if (bytes > 0) queue_->fetch(batch_.packedOffset(), outputs_.start, bytes);
  const std::vector<Stage>& stages = batch_.program().stages;
  const auto last = static_cast<int>(stages.size());
  queue_->timestamp(last);
  queue_->wait();
  for (int i = 0; i < last; ++i) {
    stageSeconds_.at(static_cast<int>(stages[i])) += queue_->secondsBetween(i, i + 1);
  }
  if (options_.injectedFault == TpctrackFault::kWrongResult && launches_ >= options_.injectAtLaunch && bytes > 0) {
    outputs_.start[offsetof(Segment, chi2)] ^= std::byte{1};
  }
}

}  // namespace tpctrack::kernels

/// For aDeviceHangs(), which looks it up in each module that it loads.
// NOLINTNEXTLINE(readability-identifier-naming): a C symbol
extern "C" [[gnu::visibility("default")]] bool tpctrack_backend_hangs() { return tpctrack::kernels::driverHangs; }
