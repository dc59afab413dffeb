#include "component/daemon/reconstruct.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <filesystem>
#include <map>
#include <numeric>
#include <utility>

#include "component/daemon/pipeline.hpp"
#include "component/storage/conditions_file.hpp"
#include "component/storage/overwrite_guard.hpp"
#include "component/storage/recording_reader.hpp"
#include "component/storage/recording_writer.hpp"
#include "component/text/log.hpp"
#include "component/text/progress.hpp"

namespace tpctrack {
namespace {

/// A recording's runs and events, each with the configuration that its run calls for.
class ConfiguredInput {
 public:
  struct Item {
    Message message;
    const Config* config;
  };

  ConfiguredInput(const std::string& path, const ConfigChoice& choice, std::optional<ConditionsFile> conditions)
      : configs_(path, choice), conditions_(std::move(conditions)), reader_(path) {}

  std::optional<Item> next() {
    while (std::optional<Message> message = reader_.next()) {
      if (!message->isDelivered()) continue;
      if (conditions_) conditions_->apply(*message);
      const Config* config = configOf(*message);
      return Item{std::move(*message), config};
    }
    return std::nullopt;
  }

  /// For a run that stores no detector.
  const Config& plainConfig() { return configs_.of({}); }
  [[nodiscard]] const RecordingReader& reader() const { return reader_; }

 private:
  const Config* configOf(const Message& message) {
    const Config*& config = runConfigs_[message.run()];
    if (message.topic() == v1::TOPIC_RUN_START) {
      try {
        config = &configs_.of(unpackProducers(message));
      } catch (const std::runtime_error&) {
        // The event builder refuses such a start too, and says why.
      }
    } else if (config == nullptr && reader_.damage()) {
      logWarning(fmt::format("run {} has lost its start, and with it any stored detector; it is tracked as {}",
                             message.run().run, plainConfig().detector.name));
    }
    if (config == nullptr) config = &plainConfig();
    return config;
  }

  RunConfigs configs_;
  std::optional<ConditionsFile> conditions_;
  RecordingReader reader_;
  std::map<RunId, const Config*> runConfigs_;
};

std::string checkedOutput(const std::string& output, const Config& config) {
  checkDistinctFiles(config, output);
  return output;
}

class Reconstruction {
 public:
  Reconstruction(const std::string& input, const std::string& output, const ConfigChoice& choice, bool compress,
                 std::optional<ConditionsFile> conditions)
      : input_(input, choice, std::move(conditions)),
        first_(input_.next()),
        config_(first_ ? first_->config : &input_.plainConfig()),
        readsAhead_(config_->daemon.threads * config_->daemon.eventsInFlight > 1),
        pipeline_(*config_, "reco", [] {}),
        writer_(checkedOutput(output, *config_), 0, compress),
        inputBytes_(std::filesystem::is_regular_file(input) ? std::filesystem::file_size(input) : 0) {}

  void run() {
    const auto start = std::chrono::steady_clock::now();
    while (readOne()) {
      writeReady();
      while (readsAhead_ ? pipeline_.pool().saturated() : pipeline_.pool().occupied()) waitAndWrite();
    }
    drain();
    writer_.finish();
    progress_.clear();

    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    // The output may be standard output.
    fmt::print(stderr, "tracked {} events ({} flagged), {} clusters, {} tracks in {:.2f} s on {}\n", events_, flagged_,
               clusters_, tracks_, time.count(), pipeline_.pool().tracker().backend());
    if (input_.reader().cutOff()) logWarning(*input_.reader().cutOff());
    if (readFailure_) std::rethrow_exception(readFailure_);
    input_.reader().checkUndamaged();
    checkNothingWasLeftOut();
  }

 private:
  bool readOne() {
    std::optional<ConfiguredInput::Item> item = std::exchange(first_, std::nullopt);
    try {
      if (!item) item = input_.next();
    } catch (const std::exception&) {
      readFailure_ = std::current_exception();
    }
    if (!item) return false;
    if (item->config != config_) {
      drain();
      config_ = item->config;
      pipeline_.reconfigure(*config_);
    }
    pipeline_.builder().accept(item->message);
    return true;
  }

  void drain() {
    pipeline_.builder().closeAll();
    while (pipeline_.pool().size() > 0) waitAndWrite();
  }

  void waitAndWrite() {
    if (!pipeline_.waitOutBacklog()) pipeline_.waitUntilReady();
    writeReady();
  }

  void writeReady() {
    while (const std::optional<Result> result = pipeline_.take()) {
      writer_.write(result->message);
      if (!result->summary) continue;
      ++events_;
      const auto bytesRead = static_cast<double>(input_.reader().wholeBytes());
      progress_.show(events_, inputBytes_ > 0 ? bytesRead / static_cast<double>(inputBytes_) : 0);
      clusters_ += result->summary->clusters();
      tracks_ += result->summary->tracks();
      if (result->summary->flags() != 0) ++flagged_;
      if ((result->summary->flags() & v1::EVENT_FLAG_NOT_TRACKED) != 0) ++untracked_;
    }
  }

  void checkNothingWasLeftOut() const {
    const InputCounts& counts = pipeline_.counts();
    const std::uint64_t refusals = std::accumulate(counts.refusals.begin(), counts.refusals.end(), std::uint64_t{0});
    if (refusals + counts.duplicates + untracked_ == 0) return;
    throw std::runtime_error(fmt::format(
        "some input was left out (refusals: {}, repeated events or blocks: {}, events not tracked: {}); the rest is in "
        "the output",
        refusals, counts.duplicates, untracked_));
  }

  ConfiguredInput input_;
  /// Read early, since it names the detector.
  std::optional<ConfiguredInput::Item> first_;
  /// The pipeline's.
  const Config* config_;
  /// A second large event in memory keeps several threads busy; for a single one it would gain little.
  bool readsAhead_;
  Pipeline pipeline_;
  /// After the others, so that a wrong input, detector or back end leaves an existing output alone.
  RecordingWriter writer_;
  /// 0 for a pipe.
  std::uintmax_t inputBytes_;
  Progress progress_{"tracked"};
  std::exception_ptr readFailure_;
  std::uint64_t events_ = 0;
  std::uint64_t flagged_ = 0;
  std::uint64_t untracked_ = 0;
  std::uint64_t clusters_ = 0;
  std::uint64_t tracks_ = 0;
};

}  // namespace

void reconstruct(const std::string& input, const std::string& output, const ConfigChoice& choice, bool compress,
                 const std::optional<std::string>& conditionsFile) {
  checkDistinctFiles(input, output);
  std::optional<ConditionsFile> conditions;
  if (conditionsFile) {
    for (const std::string& file : conditions.emplace(*conditionsFile).files()) checkDistinctFiles(file, output);
  }
  // Large events' buffers go straight back to the system. Left in the heap, their holes add to the peak of memory.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  Reconstruction(input, output, choice, compress, std::move(conditions)).run();
}

}  // namespace tpctrack
