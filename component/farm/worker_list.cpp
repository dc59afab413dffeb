#include "component/farm/worker_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <stdexcept>

namespace tpctrack {
namespace {

constexpr std::size_t kMaxWorkers = 1024;
constexpr std::uintmax_t kMaxFileBytes = 1U << 20U;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::vector<std::string> wordsOf(std::string line) {
  if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
  line.erase(std::min(line.find('#'), line.size()));
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');
  std::istringstream words(line);
  return {std::istream_iterator<std::string>(words), {}};
}

bool isEndpoint(const std::string& word) { return word.find("://") != std::string::npos; }

}  // namespace

std::vector<WorkerAddress> readWorkerList(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error(fmt::format("cannot read {}: {}", path, error.message()));
  if (size > kMaxFileBytes) throw std::invalid_argument(fmt::format("{} is over {} bytes", path, kMaxFileBytes));
  std::ifstream file(path);
  if (!file) throw std::runtime_error(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));

  std::vector<WorkerAddress> workers;
  std::set<std::string> seen;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    const auto fault = [&](const std::string& cause) {
      return std::invalid_argument(fmt::format("{}:{}: {}", path, number, cause));
    };
    const std::vector<std::string> words = wordsOf(line);
    if (words.empty()) continue;
    if (words.size() != 3 || !isEndpoint(words[1]) || !isEndpoint(words[2])) {
      throw fault("a line is NAME INPUT OUTPUT, such as: node1 tcp://127.0.0.1:6001 tcp://127.0.0.1:6002");
    }
    for (const std::string& word : words) {
      if (!seen.insert(word).second) throw fault(word + " is listed twice");
    }
    if (workers.size() == kMaxWorkers) throw fault(fmt::format("a dispatcher takes at most {} workers", kMaxWorkers));
    workers.push_back({words[0], words[1], words[2]});
  }
  return workers;
}

}  // namespace tpctrack
