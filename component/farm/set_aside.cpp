#include "component/farm/set_aside.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "component/storage/append_point.hpp"
#include "component/storage/recording_writer.hpp"
#include "component/text/log.hpp"

namespace tpctrack {
namespace {

using Fingerprint = std::pair<DeliveryKey, std::size_t>;

Fingerprint fingerprintOf(const Message& message) {
  return {keyOf(message), message.isEvent() ? std::hash<std::string_view>()(message.body.view()) : 0};
}

struct Contents {
  std::set<Fingerprint> messages;
  std::uint64_t bytes = 0;
};

Contents readContents(const std::string& path) {
  Contents contents;
  if (!std::filesystem::exists(path)) return contents;
  const auto keep = [&](const Message& message) { contents.messages.insert(fingerprintOf(message)); };
  contents.bytes = findAppendPoint(path, keep).keptBytes;
  return contents;
}

}  // namespace

void checkSetAsideFile(const std::string& path) {
  const std::string fileOrFolder =
      std::filesystem::exists(path) ? path : std::filesystem::absolute(path).parent_path().string();
  if (access(fileOrFolder.c_str(), W_OK) != 0) throwFileError("write", path);
  readContents(path);
}

Result setAside(const Job& job, const std::string& path, std::uint64_t settingsHash) {
  return setAside(job, path, settingsHash,
                  fmt::format("{} workers were lost while they had it ({})", job.lostWorkers.size(),
                              fmt::join(job.lostWorkers, ", ")));
}

Result setAside(const Job& job, const std::string& path, std::uint64_t settingsHash, const std::string& cause) {
  // A dispatcher that died just after this would be given the event again.
  Contents contents = readContents(path);
  RecordingWriter writer(path, contents.bytes);
  const auto add = [&](const Message& message) {
    if (contents.messages.insert(fingerprintOf(message)).second) writer.write(message);
  };
  add(job.run->start);
  for (const Message& message : job.messages) add(message);
  writer.finish(/*sync=*/true);

  v1::Event body;
  v1::Summary& summary = *body.mutable_summary();
  summary.set_flags(v1::EVENT_FLAG_NOT_TRACKED);
  summary.set_error(fmt::format("set aside in {}: {}", path, cause));
  summary.set_build(buildName());
  summary.set_settings_hash(settingsHash);
  const v1::Envelope& head = job.envelope();
  logError(fmt::format("{} is {}", describe(head), summary.error()));
  Result result;
  result.message =
      makeEventMessage(v1::TOPIC_RESULTS, job.messages.back().run(), head.event(), body, head.timestamp_ns());
  if (job.run->start.envelope.has_slices()) {
    *result.message.envelope.mutable_slices() = job.run->start.envelope.slices();
    result.message.envelope.set_whole_event(job.run->start.envelope.whole_event());
  }
  if (head.has_conditions()) *result.message.envelope.mutable_conditions() = head.conditions();
  result.message.distortions = job.messages.back().distortions;
  result.summary = summary;
  result.opened = job.opened;
  return result;
}

}  // namespace tpctrack
