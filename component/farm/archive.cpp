#include "component/farm/archive.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "component/storage/append_point.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/storage/recording_reader.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

namespace fs = std::filesystem;

/// Of a series, the newest files up to this size are read for events that may be sent again: four times what a daemon
/// holds by default. All of it could take hours.
constexpr std::uintmax_t kRecentBytes = 1U << 30U;
/// Runs whose senders died never end, so their files need a bound.
constexpr std::size_t kMaxOpenFiles = 16;

/// True only for a sound recording without events, such as a recorder that got nothing leaves.
bool holdsNothing(const std::string& path) {
  try {
    RecordingReader reader(path, [](const Damage&) {});
    while (const std::optional<Message> message = reader.next()) {
      if (message->isEvent()) return false;
    }
    return !reader.damage();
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
  for (const std::string& key : {options_.keys.key, options_.keys.allow, options_.keys.serverKey}) {
    checkDistinctFiles(key, path);
  }
  const bool exists = !options_.overwrite && fs::is_regular_file(path) && !fs::is_empty(path);
  if (exists && !options_.append && !holdsNothing(path)) {
    throw std::invalid_argument(path + " holds data already; --append adds to a recording, --overwrite replaces it");
  }
  const std::uint64_t keptBytes = exists && options_.append ? read(path).keptBytes : 0;
  files_.emplace(RunId(), OpenFile{RecordingWriter(path, keptBytes, options_.compress)});
}

void Archive::openSeries() {
  if (options_.overwrite) throw std::invalid_argument("--overwrite does not remove a series of files");
  const std::string folder = fs::absolute(options_.path).parent_path();
  if (access(folder.c_str(), W_OK) != 0) throwFileError("write in", folder);
  const std::map<std::uint64_t, fs::path> files = findSeries(options_.path);
  if (files.empty()) return;
  const auto& [number, newest] = *files.rbegin();
  if (!options_.append) throw std::invalid_argument(newest.string() + " exists; --append goes on after it");
  lastNumber_ = number;

  auto file = files.end();
  for (std::uintmax_t bytes = 0; file != files.begin() && bytes < kRecentBytes;)
    bytes += fs::file_size((--file)->second);
  const bool fromTheFirst = file->first == 1;
  for (; file != files.end(); ++file) {
    try {
      const AppendPoint point = read(file->second);
      if (!point.finished) RecordingWriter(file->second, point.keptBytes).finish(!options_.noSync);
    } catch (const UnreadableRecording& error) {
      // The series goes on in a new file, which an old one must not prevent.
      logWarning(fmt::format("{}; it stays as it is", error.what()));
    }
  }
  for (auto& entry : runs_) entry.second.counted = fromTheFirst;
}

AppendPoint Archive::read(const fs::path& file) {
  return findAppendPoint(file, [this](const Message& message) {
    if (message.isDelivered()) note(message);
  });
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
  const std::optional<Message> start = runs_[key].start;
  const bool isNew = note(message);
  if (isNew) {
    OpenFile& file = fileFor(message);
    const bool firstOfRun = rotates() && file.runs.insert(key).second;
    if (firstOfRun && start && message.topic() != v1::TOPIC_RUN_START) file.writer.write(*start);
    file.writer.write(message);
    file.hasEvents = file.hasEvents || message.isEvent();
    file.committed = false;
    file.lastUse = ++uses_;
  }
  if (options_.rotateRuns && message.topic() == v1::TOPIC_RUN_END) finishIfEnded(message.run());
  return isNew;
}

Archive::OpenFile& Archive::fileFor(const Message& message) {
  const RunId run = options_.rotateRuns ? message.run() : RunId();
  if (const auto open = files_.find(run); open != files_.end()) {
    const bool full = options_.rotateBytes && message.isEvent() && open->second.hasEvents &&
                      open->second.writer.bytes() + message.bodyBytes() > *options_.rotateBytes;
    if (!full) return open->second;
    finish(open);
  }
  if (files_.size() == kMaxOpenFiles) {
    finish(std::ranges::min_element(files_, {}, [](const auto& entry) { return entry.second.lastUse; }));
  }
  const fs::path path = nextPath(message);
  OpenFile& file = files_.emplace(run, OpenFile{RecordingWriter(path, 0, options_.compress)}).first->second;
  logInfo("writing " + path.string());
  return file;
}

fs::path Archive::nextPath(const Message& first) {
  fs::path file = options_.path;
  file.replace_filename(fmt::format("{}-{:06}-run{}{}", file.stem().string(), ++lastNumber_, first.envelope.run(),
                                    file.extension().string()));
  if (fs::exists(file)) throw std::runtime_error("cannot write " + file.string() + ": another program has made it");
  return file;
}

void Archive::commit(OpenFile& file) const {
  if (!std::exchange(file.committed, true)) options_.noSync ? file.writer.flush() : file.writer.sync();
}

void Archive::commit() {
  for (auto& entry : files_) commit(entry.second);
}

void Archive::finish(OpenFiles::iterator file) {
  file->second.writer.finish(!options_.noSync);
  files_.erase(file);
}

void Archive::finishIfEnded(RunId run) {
  const auto file = files_.find(run);
  const auto ended = [&](const RunKey& key) { return runs_.at(key).ended; };
  if (file != files_.end() && std::ranges::all_of(file->second.runs, ended)) finish(file);
}

void Archive::abandon(RunId run) {
  if (const auto file = files_.find(run); options_.rotateRuns && file != files_.end()) finish(file);
}

void Archive::close() {
  while (!files_.empty()) finish(files_.begin());
}

std::optional<std::uint64_t> Archive::eventsOfRun(const Message& message) {
  const Run& run = runs_[keyOfRun(message)];
  return run.counted ? std::optional(run.events) : std::nullopt;
}

}  // namespace tpctrack
