#include "component/storage/stored_run.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "component/protocol/message.hpp"
#include "component/storage/stored_conditions.hpp"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {
namespace {

/// Twice what a daemon takes, since it adds itself. An empty entry takes 2 bytes to store and over 100 to hold.
constexpr std::size_t kMaxStoredStartBytes = 2U << 20U;
constexpr int kMaxStoredProducers = 512;

}  // namespace

std::vector<StoredProducer> unpackProducers(const Message& start) {
  if (start.body.size() > kMaxStoredStartBytes) {
    throw std::runtime_error(fmt::format("its body is over {} bytes", kMaxStoredStartBytes));
  }
  v1::RunStart body;
  parseBody(start, body);
  if (body.producers_size() > kMaxStoredProducers) {
    throw std::runtime_error(fmt::format("it has over {} producers", kMaxStoredProducers));
  }
  std::vector<StoredProducer> producers;
  for (const v1::Producer& from : body.producers()) {
    producers.push_back(
        {from.name(), from.build(), from.backend(), from.settings_hash(), from.configuration(), from.result_options()});
  }
  if (!producers.empty()) producers.back().distortions = unpackConditions(start).map;
  return producers;
}

}  // namespace tpctrack
