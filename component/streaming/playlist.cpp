#include "component/streaming/playlist.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "component/log/log.hpp"
#include "tpctrack/v1/run.pb.h"

namespace tpctrack {

Playlist::Playlist(std::string path, std::uint64_t passes)
    : path_(std::move(path)), passesLeft_(passes - 1), reader_(path_) {
  fill();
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
  const bool hasEvents = lowestNumber_ <= highestNumber_;
  if (passesLeft_ > 0 && hasEvents) return startNextPass();
  // Even a file of nothing is a run, so that its consumer stops.
  if (runs_.empty()) enqueue(makeMessage(v1::TOPIC_RUN_START, {}, v1::RunStart()));
  endReading();
}

void Playlist::endReading() {
  reader_.reset();
  for (const auto& entry : runs_) endRun(entry.first, 0);
}

void Playlist::startNextPass() {
  const std::uint64_t step = highestNumber_ - lowestNumber_ + 1;
  if (step == 0 || step > UINT64_MAX - highestNumber_ - numberOffset_) {
    throw std::runtime_error(path_ + " cannot be repeated again: its event numbers would pass 64 bits");
  }
  numberOffset_ += step;
  --passesLeft_;
  reader_.emplace(path_);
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
    queue_.push_back(message.isEvent() ? makeMessage(v1::TOPIC_RUN_START, message.run(), v1::RunStart()) : message);
  }
  if (!message.isEvent()) return;

  const std::uint64_t number = message.envelope.event();
  lowestNumber_ = std::min(lowestNumber_, number);
  highestNumber_ = std::max(highestNumber_, number);
  if (message.envelope.whole_event() && run.taken.contains(number + numberOffset_)) {
    throw std::runtime_error(path_ + " holds " + describe(message.envelope) +
                             " twice; the chain would drop the second");
  }
  message.envelope.set_event(number + numberOffset_);
  queue_.push_back(std::move(message));
}

void Playlist::endRun(RunId id, std::uint64_t timestampNs) {
  const auto run = runs_.find(id);
  if (run == runs_.end() || !std::exchange(run->second.open, false)) return;
  queue_.push_back(makeMessage(v1::TOPIC_RUN_END, id, v1::RunEnd()));
  queue_.back().envelope.set_timestamp_ns(timestampNs);
}

}  // namespace tpctrack
