#include "component/streaming/archive.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <stdexcept>
#include <utility>

#include "component/log/log.hpp"
#include "component/recording/reader.hpp"

namespace tpctrack {
namespace {

namespace fs = std::filesystem;

/// Of a series, the newest files up to this size are read for events that may be sent again: four times what a daemon
/// holds by default. All of it could take hours.
constexpr std::uintmax_t kRecentBytes = 1U << 30U;

/// True only for a sound recording without events, such as a recorder that got nothing leaves.
bool holdsNothing(const std::string& path) {
  try {
    RecordingReader reader(path);
    while (const std::optional<Message> message = reader.next()) {
      if (message->isEvent()) return false;
    }
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// For "tracks.tpc", the files "tracks-NUMBER-run*.tpc" by their numbers.
std::map<std::uint64_t, fs::path> findSeries(const fs::path& path) {
  const std::string prefix = path.stem().string() + "-";
  std::map<std::uint64_t, fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::absolute(path).parent_path())) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(prefix) || entry.path().extension() != path.extension()) continue;
    std::uint64_t number = 0;
    const auto [rest, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    if (error == std::errc() && std::string_view(rest).starts_with("-run")) files[number] = path.parent_path() / name;
  }
  return files;
}

}  // namespace

Archive::Archive(const RecordOptions& options) : options_(options) {
  if (options.append && options.overwrite) throw std::invalid_argument("--append and --overwrite exclude each other");
  rotates() ? openSeries() : openOneFile();
}

void Archive::openOneFile() {
  const std::string& path = options_.path;
  const bool exists = !options_.overwrite && fs::is_regular_file(path) && !fs::is_empty(path);
  if (exists && !options_.append && !holdsNothing(path)) {
    throw std::invalid_argument(path + " holds data already; --append adds to a recording, --overwrite replaces it");
  }
  writer_.emplace(path, exists && options_.append ? read(path).first : 0, options_.compress);
}

void Archive::openSeries() {
  if (options_.overwrite) throw std::invalid_argument("--overwrite does not remove a series of files");
  const std::string folder = fs::absolute(options_.path).parent_path();
  if (access(folder.c_str(), W_OK) != 0) recording::throwFileError("write in", folder);
  const std::map<std::uint64_t, fs::path> files = findSeries(options_.path);
  if (files.empty()) return;
  const auto& [number, newest] = *files.rbegin();
  if (!options_.append) throw std::invalid_argument(newest.string() + " exists; --append goes on after it");
  lastNumber_ = number;

  auto file = files.end();
  for (std::uintmax_t bytes = 0; file != files.begin() && bytes < kRecentBytes;)
    bytes += fs::file_size((--file)->second);
  const bool fromTheFirst = file->first == 1;
  for (; file->first != number; ++file) read(file->second);
  if (const auto [bytes, cutOff] = read(newest); cutOff) {
    writer_.emplace(newest, bytes);
    close();
  }
  for (auto& entry : runs_) entry.second.counted = fromTheFirst;
}

std::pair<std::uint64_t, bool> Archive::read(const fs::path& file) {
  if (fs::is_empty(file)) return {0, true};
  RecordingReader reader(file);
  while (const std::optional<Message> message = reader.next()) {
    if (message->isDelivered()) note(*message);
  }
  if (reader.cutOff()) logInfo(*reader.cutOff() + "; going on from there");
  return {reader.wholeBytes(), reader.cutOff().has_value()};
}

bool Archive::note(const Message& message) {
  Run& run = runs_[keyOfRun(message)];
  if (message.topic() == v1::TOPIC_RUN_END) {
    run.start.reset();
    if (!run.ended) forgetOldNumbers(keyOfRun(message));
    return !std::exchange(run.ended, true);
  }
  if (message.topic() == v1::TOPIC_RUN_START) {
    if (rotates() && !run.ended) run.start = message;
    // A start that differs is kept too: the daemon was restarted with another configuration.
    const std::size_t hash = std::hash<std::string_view>()(message.body.view());
    return std::exchange(run.startHash, hash) != hash;
  }
  const bool isNew = run.numbers.insert(message.envelope.event());
  if (isNew) ++run.events;
  return isNew;
}

void Archive::forgetOldNumbers(RunKey ended) {
  endedRanges_ += endedRuns_.emplace_back(ended, runs_[ended].numbers.ranges()).second;
  for (; endedRanges_ > kMaxRanges; endedRuns_.pop_front()) {
    runs_[endedRuns_.front().first].numbers.trim(0);
    endedRanges_ -= endedRuns_.front().second;
  }
}

bool Archive::add(const Message& message) {
  const RunKey key = keyOfRun(message);
  const bool isStart = message.topic() == v1::TOPIC_RUN_START;
  const std::optional<Message> start = runs_[key].start;
  if (!note(message)) return false;
  if (rotates()) {
    const bool newRun = options_.rotateRuns && isStart && !runsInFile_.contains(key);
    const bool full = options_.rotateBytes && message.isEvent() && fileHasEvents_ &&
                      writer_->bytes() + message.body.size() > *options_.rotateBytes;
    if (newRun || full) close();
    if (!writer_) openNextFile(message);
    if (runsInFile_.insert(key).second && !isStart && start) writer_->write(*start);
    fileHasEvents_ = fileHasEvents_ || message.isEvent();
  }
  writer_->write(message);
  if (options_.rotateRuns && message.topic() == v1::TOPIC_RUN_END) close();
  return true;
}

void Archive::openNextFile(const Message& first) {
  fs::path file = options_.path;
  file.replace_filename(fmt::format("{}-{:06}-run{}{}", file.stem().string(), ++lastNumber_, first.envelope.run(),
                                    file.extension().string()));
  if (fs::exists(file)) throw std::runtime_error("cannot write " + file.string() + ": another program has made it");
  writer_.emplace(file, 0, options_.compress);
  logInfo("writing " + file.string());
}

void Archive::commit() {
  if (writer_) options_.noSync ? writer_->flush() : writer_->sync();
}

void Archive::close() {
  if (writer_) writer_->finish();
  commit();
  writer_.reset();
  runsInFile_.clear();
  fileHasEvents_ = false;
}

std::optional<std::uint64_t> Archive::eventsOfRun(const Message& message) {
  const Run& run = runs_[keyOfRun(message)];
  return run.counted ? std::optional(run.events) : std::nullopt;
}

}  // namespace tpctrack
