#include "gpu/api/tracker.hpp"

#include <stdexcept>

namespace tpctrack {

struct Tracker::State {
  std::string backend;
  std::vector<BackendStatus> passedOver;
};

std::vector<BackendStatus> listBackends() { return {}; }

Tracker::Tracker(const Detector&, const Settings&, const TrackerOptions&) {
  throw std::runtime_error("no back end is built");
}
Tracker::~Tracker() = default;
EventOutput Tracker::track(const EventInput&, const StageObserver&) { return {}; }
const std::string& Tracker::backend() const { return state_->backend; }
const std::vector<BackendStatus>& Tracker::passedOver() const { return state_->passedOver; }

}  // namespace tpctrack
