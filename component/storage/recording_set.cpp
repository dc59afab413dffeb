#include "component/storage/recording_set.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <tuple>
#include <utility>

namespace tpctrack {

std::vector<std::string> splitRecordings(const std::string& list) {
  std::error_code unreadable;
  if (list.find(',') == std::string::npos || std::filesystem::exists(list, unreadable)) return {list};
  std::vector<std::string> paths;
  std::istringstream text(list);
  for (std::string path; std::getline(text, path, ',');) paths.push_back(path);
  return paths;
}

RecordingSet::RecordingSet(const std::vector<std::string>& paths) : files_(paths.begin(), paths.end()) {}

std::optional<Message> RecordingSet::next() {
  // Of equals, the last message's file goes on, which keeps the parts of an event together.
  std::optional<std::tuple<std::size_t, bool, std::uint64_t, bool, std::size_t>> lowest;
  for (std::size_t i = 0; i < files_.size(); ++i) {
    File& file = files_[i];
    if (!file.head && !file.ended) file.head = file.reader.next();
    file.ended = !file.head;
    if (!file.head) continue;
    const std::size_t run = files_.size() == 1 ? 0 : runs_.try_emplace(file.head->run(), runs_.size()).first->second;
    const std::tuple place(run, file.head->isEvent(), file.head->envelope.event(), i != current_, i);
    lowest = std::min(lowest.value_or(place), place);
  }
  if (!lowest) return std::nullopt;
  current_ = std::get<4>(*lowest);
  return std::exchange(files_[current_].head, std::nullopt);
}

bool RecordingSet::damaged() const {
  return std::ranges::any_of(files_, [](const File& file) { return file.reader.damage().has_value(); });
}

void RecordingSet::checkUndamaged() const {
  for (const File& file : files_) file.reader.checkUndamaged();
}

std::uint64_t RecordingSet::skippedBytes() const {
  std::uint64_t bytes = 0;
  for (const File& file : files_) bytes += file.reader.skippedBytes();
  return bytes;
}

std::vector<std::string> RecordingSet::cutOff() const {
  std::vector<std::string> sentences;
  for (const File& file : files_) {
    if (const std::optional<std::string>& sentence = file.reader.cutOff()) sentences.push_back(*sentence);
  }
  return sentences;
}

}  // namespace tpctrack
