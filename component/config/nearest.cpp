#include "component/config/nearest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace tpctrack {
namespace {

std::size_t editDistance(std::string_view typed, std::string_view valid) {
  std::vector<std::size_t> costs(valid.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const unsigned char letter : typed) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 0; i < valid.size(); ++i) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == valid[i] ? 0 : 1);
      diagonal = std::exchange(costs[i + 1], std::min({replaced, costs[i] + 1, costs[i + 1] + 1}));
    }
  }
  return costs.back();
}

std::string_view lastPart(std::string_view key) { return key.substr(key.rfind('.') + 1); }

}  // namespace

std::string nearestKey(std::string_view key, std::span<const std::string> candidates) {
  key = key.substr(0, 200);
  return *std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return editDistance(key, candidate) + 3 * editDistance(lastPart(key), lastPart(candidate));
  });
}

}  // namespace tpctrack
