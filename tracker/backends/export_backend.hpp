// Puts a back end's class behind the C interface.
#pragma once

#include <cstdio>
#include <exception>
#include <span>

#include "tracker/backends/module.hpp"

namespace tpctrack::kernels {

inline void setText(TpctrackText* to, const char* text) { std::snprintf(to->text, sizeof to->text, "%s", text); }

template <class Call>
int reportFailure(TpctrackText* error, Call call) {
  try {
    call();
    return 0;
  } catch (const std::exception& failure) {
    setText(error, failure.what());
    return 1;
  }
}

template <class Backend>
concept HasDevices = requires {
  Backend::describeDevices();
};

/// Backend has a constructor from a TpctrackSetup, run(jobs, results), and either a static probe() or the other
/// members of DeviceBackend. Each may throw.
template <class Backend>
const TpctrackBackend* exportBackend() {
  static const TpctrackBackend kFunctions{
      kModuleLayout,
      [](TpctrackText* text) {
        return reportFailure(text, [&] {
          if constexpr (HasDevices<Backend>) {
            setText(text, Backend::describeDevices().c_str());
          } else {
            Backend::probe();
          }
        });
      },
      [](const TpctrackSetup* setup, void** backend, TpctrackText* text) {
        return reportFailure(text, [&] {
          auto* made = new Backend(*setup);
          *backend = made;
          if constexpr (HasDevices<Backend>) setText(text, made->device().c_str());
        });
      },
      [](void* backend, const TpctrackJob* jobs, TpctrackResult* results, std::size_t* count, TpctrackText* text) {
        return reportFailure(text, [&] { *count = static_cast<Backend*>(backend)->run({jobs, *count}, results); });
      },
      [](void* backend) { delete static_cast<Backend*>(backend); }};
  return &kFunctions;
}

}  // namespace tpctrack::kernels
