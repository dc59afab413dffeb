#include "component/farm/playlist.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "component/text/log.hpp"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {

Playlist::Playlist(const ReplayOptions& options) : options_(options), passesLeft_(options.passes - 1) {
  for (const std::string& path : options.paths) {
    if (access(path.c_str(), R_OK) != 0) throwFileError("open", path);
    passBytes_ += std::filesystem::is_regular_file(path) ? std::filesystem::file_size(path) : 0;
  }
  if (options.conditions) conditions_.emplace(*options.conditions);
  open(0);
  fill();
}

double Playlist::share() const {
  const double bytes = doneBytes_ + static_cast<double>(reader_ ? reader_->wholeBytes() : 0);
  return passBytes_ == 0 ? 0 : bytes / static_cast<double>(passBytes_) / static_cast<double>(options_.passes);
}

void Playlist::open(std::size_t file) {
  closeFile();
  file_ = file;
  reader_.emplace(options_.paths.at(file), [firstPass = numberOffset_ == 0](const Damage& damage) {
    if (firstPass) warnOfDamage(damage);
  });
}

bool Playlist::upcomingContinuesEvent() const {
  const Message* next = upcoming();
  return next != nullptr && next->isEvent() && runs_.at(next->run()).taken.contains(next->envelope.event());
}

Message Playlist::take() {
  Message message = std::move(queue_.front());
  queue_.pop_front();
  Run& run = runs_.at(message.run());
  if (message.isEvent()) {
    if (run.taken.insert(message.envelope.event())) ++run.events;
  } else if (message.topic() == v1::TOPIC_RUN_END) {
    v1::RunEnd end;
    end.set_events(run.events);
    end.set_more_runs_follow(!queue_.empty());
    message.body = serialise(end);
  }
  message.envelope.set_stream(message.envelope.stream() + streamOffset_);
  fill();
  return message;
}

void Playlist::stop() {
  std::erase_if(queue_, [](const Message& message) { return message.isEvent(); });
  endReading();
}

void Playlist::checkWhole() const {
  if (failure_) std::rethrow_exception(failure_);
  if (!damage_.empty()) throw std::runtime_error(damage_);
}

void Playlist::fill() {
  // The end of a run says whether anything follows it, so it waits until that is known.
  while (reader_ && (queue_.empty() || (queue_.size() == 1 && queue_.front().topic() == v1::TOPIC_RUN_END))) {
    try {
      readAhead();
    } catch (const std::runtime_error&) {
      failure_ = std::current_exception();
      endReading();
    }
  }
}

void Playlist::readAhead() {
  if (std::optional<Message> message = reader_->next()) {
    if (message->isDelivered()) enqueue(std::move(*message));
    return;
  }
  if (reader_->cutOff() && numberOffset_ == 0) logWarning(*reader_->cutOff());
  doneBytes_ += static_cast<double>(reader_->wholeBytes());
  if (file_ + 1 < options_.paths.size()) return open(file_ + 1);
  const bool hasEvents = lowestNumber_ <= highestNumber_;
  if (passesLeft_ > 0 && hasEvents) return startNextPass();
  // Even a file of nothing is a run, so that its consumer stops.
  if (runs_.empty()) enqueue(makeMessage(v1::TOPIC_RUN_START, {}, v1::RunStart()));
  endReading();
}

void Playlist::closeFile() {
  if (reader_ && reader_->damage() && numberOffset_ == 0) damage_ += (damage_.empty() ? "" : "; ") + *reader_->damage();
  reader_.reset();
}

void Playlist::endReading() {
  closeFile();
  for (const auto& entry : runs_) endRun(entry.first, 0);
}

void Playlist::startNextPass() {
  const std::uint64_t step = highestNumber_ - lowestNumber_ + 1;
  if (step == 0 || step > UINT64_MAX - highestNumber_ - numberOffset_) {
    throw std::runtime_error(options_.paths[file_] + " cannot be repeated again: its event numbers would pass 64 bits");
  }
  closeFile();
  numberOffset_ += step;
  --passesLeft_;
  latestNs_.reset();
  open(0);
}

void Playlist::enqueue(Message message) {
  if (message.topic() == v1::TOPIC_RUN_END) {
    if (passesLeft_ == 0) endRun(message.run(), message.envelope.timestamp_ns());
    return;
  }
  const auto [entry, isNew] = runs_.try_emplace(message.run());
  Run& run = entry->second;
  if (isNew) {
    run.open = true;
    latestNs_.reset();
    queue_.push_back(message.isEvent() ? makeMessage(v1::TOPIC_RUN_START, message.run(), v1::RunStart()) : message);
  }
  if (!message.isEvent()) return;

  const std::uint64_t number = message.envelope.event();
  if (number < options_.first || number > options_.last.value_or(UINT64_MAX)) return;
  if (options_.pace) updateDelay(message.envelope);
  lowestNumber_ = std::min(lowestNumber_, number);
  highestNumber_ = std::max(highestNumber_, number);
  if (message.envelope.whole_event() && !run.closed.insert(number + numberOffset_)) {
    throw std::runtime_error(options_.paths[file_] + " holds " + describe(message.envelope) +
                             " twice; the chain would drop the second");
  }
  if (conditions_) conditions_->apply(message);
  message.envelope.set_event(number + numberOffset_);
  queue_.push_back(std::move(message));
}

void Playlist::updateDelay(const v1::Envelope& event) {
  const std::uint64_t time = event.timestamp_ns();
  if (time == 0)
    throw std::runtime_error(options_.paths[file_] + ": " + describe(event) +
                             " has no timestamp for --pace; --rate needs none");
  const std::uint64_t before = latestNs_.value_or(time);
  latestNs_ = std::max(before, time);
  delay_ = 1e-9 * static_cast<double>(*latestNs_ - before);
}

void Playlist::endRun(RunId id, std::uint64_t timestampNs) {
  const auto run = runs_.find(id);
  if (run == runs_.end() || !std::exchange(run->second.open, false)) return;
  queue_.push_back(makeMessage(v1::TOPIC_RUN_END, id, v1::RunEnd()));
  queue_.back().envelope.set_timestamp_ns(timestampNs);
}

}  // namespace tpctrack
