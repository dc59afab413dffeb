// Puts a back end's class behind the C interface.
#pragma once

#include <cstdio>
#include <exception>

#include "gpu/backends/module.hpp"

namespace tpctrack::kernels {

template <class Call>
int reportFailure(TpctrackError* error, Call call) {
  try {
    call();
    return 0;
  } catch (const std::exception& failure) {
    std::snprintf(error->message, sizeof error->message, "%s", failure.what());
    return 1;
  }
}

/// Backend has a static probe(), a constructor from a TpctrackSetup, and run(job, result); each may throw.
template <class Backend>
const TpctrackBackend* exportBackend() {
  static const TpctrackBackend kFunctions{
      kModuleLayout, [](TpctrackError* error) { return reportFailure(error, Backend::probe); },
      [](const TpctrackSetup* setup, void** backend, TpctrackError* error) {
        return reportFailure(error, [&] { *backend = new Backend(*setup); });
      },
      [](void* backend, const TpctrackJob* job, TpctrackResult* result, TpctrackError* error) {
        return reportFailure(error, [&] { static_cast<Backend*>(backend)->run(*job, *result); });
      },
      [](void* backend) { delete static_cast<Backend*>(backend); }};
  return &kFunctions;
}

}  // namespace tpctrack::kernels
