// Finding, loading and calling a back end's module.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "gpu/backends/module.hpp"

namespace tpctrack {

/// Best first.
inline constexpr std::array<std::string_view, 4> kBackendNames{"cuda", "cpu-avx512", "cpu-avx2", "cpu-scalar"};

/// Throws std::runtime_error with the reason if the back end cannot run here. A module stays loaded for good.
const TpctrackBackend& loadBackend(std::string_view name);

/// A back end at work. Its failures are thrown as std::runtime_error.
class BackendInstance {
 public:
  BackendInstance(const TpctrackBackend& functions, const TpctrackSetup& setup);
  ~BackendInstance();
  BackendInstance(const BackendInstance&) = delete;
  BackendInstance& operator=(const BackendInstance&) = delete;

  TpctrackResult run(const TpctrackJob& job);

 private:
  const TpctrackBackend& functions_;
  void* instance_ = nullptr;
};

}  // namespace tpctrack
