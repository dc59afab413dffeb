#include <fmt/format.h>

#include "component/cli/command.hpp"
#include "component/text/json.hpp"
#include "tracker/api/tracker.hpp"

namespace tpctrack {
namespace {

class Backends : public Command {
  void declare(Arguments& arguments) override { arguments.flag("--json", &json_, "Print JSON"); }

  void run() override {
    Json json = Json::list();
    int index = 0;
    for (const BackendStatus& backend : listBackends()) {
      json.set(fmt::format("/{}/name", index), backend.name);
      json.set(fmt::format("/{}/available", index), backend.available);
      json.set(fmt::format("/{}/reason", index), backend.reason);
      for (std::size_t i = 0; i < backend.devices.size(); ++i) {
        json.set(fmt::format("/{}/devices/{}", index, i), backend.devices[i]);
      }
      ++index;
      if (json_) continue;
      fmt::print("{:12}{}{}\n", backend.name, backend.available ? "available" : "not available: ", backend.reason);
      for (const std::string& device : backend.devices) fmt::print("{:12}device {}\n", "", device);
    }
    if (json_) json.print();
  }

  bool json_ = false;
};

const Registration kBackends("backends", "List the back ends, best first", "tpctrack backends", makeCommand<Backends>);

}  // namespace
}  // namespace tpctrack
