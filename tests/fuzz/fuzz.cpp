// libFuzzer's entry points. TPCTRACK_FUZZ_TARGET names the target.
// A changed byte in a recording would stop at a checksum, and an inserted one at a Protobuf length. So the mutator
// changes one field, at any depth, and writes the lengths and checksums around it anew.
#include "tests/fuzz/fuzz.hpp"

#include <poll.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <random>
#include <thread>

#include "component/network/socket.hpp"
#include "component/protocol/field_reader.hpp"
#include "component/storage/recording_format.hpp"

namespace tpctrack::fuzz {
namespace {

using recording::FileHeader;
using recording::RecordHeader;

struct Target {
  void (*run)(std::string_view);
  bool takesRecords;
};

std::string setting(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) throw std::invalid_argument(name + " is not set; scripts/fuzz sets it");
  return value;
}

/// libFuzzer's timer would make calls into ZeroMQ fail with EINTR, so these run on a thread that does not take it.
template <void (*kRun)(std::string_view)>
void withoutTimer(std::string_view input) {
  std::thread([input] {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &timer, nullptr);
    kRun(input);
  }).join();
}

const Target& target() {
  static const std::map<std::string, Target> targets{{"messages", {withoutTimer<messages>, true}},
                                                     {"receipts", {withoutTimer<receipts>, true}},
                                                     {"handles", {withoutTimer<handles>, true}},
                                                     {"reports", {reports, true}},
                                                     {"control", {withoutTimer<control>, true}},
                                                     {"http", {withoutTimer<http>, false}},
                                                     {"recording", {recordingFile, true}},
                                                     {"damage", {damage, false}},
                                                     {"csv", {csv, false}},
                                                     {"conditions", {conditions, false}},
                                                     {"o2dump", {o2Dump, false}}};
  static const Target& chosen = targets.at(setting("TPCTRACK_FUZZ_TARGET"));
  return chosen;
}

template <class Value>
std::string bytesOf(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7U) bytes += static_cast<char>(value | 128U);
  return bytes + static_cast<char>(value);
}

struct Field {
  std::uint32_t tag;
  /// Without its length, if it has one.
  std::string value;

  [[nodiscard]] bool hasLength() const { return wireTypeOf(tag) == WireType::kDelimited; }
};

/// None if the bytes are no Protobuf message.
std::vector<Field> splitFields(const std::string& bytes) {
  FieldReader reader(bytes);
  std::vector<Field> fields;
  while (const std::optional<WireField> field = reader.next()) {
    const std::uint32_t tag = makeTag(field->number, field->type);
    const bool hasLength = field->type == WireType::kDelimited;
    fields.push_back({tag, std::string(hasLength ? field->contents : field->bytes.substr(varint(tag).size()))});
  }
  return reader.reachedEnd() ? fields : std::vector<Field>();
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  bool oneIn(std::size_t count) { return below(count) == 0; }

  std::string mutateRecords(std::string_view file) {
    std::vector<Record> records = splitRecords(file);
    if (records.empty()) records.emplace_back();
    if (!rearrange(records)) {
      Record& record = records[below(records.size())];
      mutateMessage(oneIn(4) ? record.envelope : record.body);
    }
    std::string sealed =
        file.size() < sizeof(FileHeader) ? bytesOf(FileHeader()) : std::string(file, 0, sizeof(FileHeader));
    for (const Record& record : records) sealed += headerOf(record) + record.envelope + record.body;
    return sealed + headerOf({});
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }

  static std::string headerOf(const Record& record) {
    RecordHeader header{recording::payloadChecksum(record.envelope, record.body),
                        static_cast<std::uint32_t>(record.envelope.size()),
                        static_cast<std::uint32_t>(record.body.size()), record.compression};
    header.headerChecksum = recording::headerChecksum(header);
    return bytesOf(header);
  }

  /// Now and then drops, repeats or moves an item.
  template <class Item>
  bool rearrange(std::vector<Item>& items) {
    if (!oneIn(12)) return false;
    const auto chosen = items.begin() + below(items.size());
    const Item item = *chosen;
    const bool dropped = !oneIn(3);
    if (dropped) items.erase(chosen);
    if (!dropped || oneIn(2)) items.insert(items.begin() + below(items.size() + 1), item);
    return true;
  }

  void mutateMessage(std::string& bytes) {
    std::vector<Field> fields = splitFields(bytes);
    if (fields.empty() || oneIn(16)) return mutateBytes(bytes);
    if (oneIn(16)) {
      fields.push_back({makeTag(static_cast<int>(1 + below(20)), WireType::kVarint), varint(number())});
    } else if (!rearrange(fields)) {
      mutateField(pick(fields));
    }
    bytes.clear();
    for (const Field& field : fields) {
      bytes += varint(field.tag) + (field.hasLength() ? varint(field.value.size()) : "") + field.value;
    }
  }

  /// The largest of a few, since most blocks of a small event are empty.
  Field& pick(std::vector<Field>& fields) {
    Field* chosen = &fields[below(fields.size())];
    for (std::size_t more = below(fields.size()); more > 0; --more) {
      Field& other = fields[below(fields.size())];
      if (other.value.size() > chosen->value.size()) chosen = &other;
    }
    return *chosen;
  }

  void mutateField(Field& field) {
    if (field.hasLength()) return mutateMessage(field.value);
    if (wireTypeOf(field.tag) != WireType::kVarint) return mutateColumn(field.value);
    field.value = varint(number());
  }

  void mutateBytes(std::string& bytes) {
    if (bytes.size() % sizeof(float) == 0 && !oneIn(3)) return mutateColumn(bytes);
    const std::size_t size = bytes.size();
    bytes.resize(size == 0 || oneIn(2) ? size + 64 : size);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
  }

  /// Sets, scales or shifts a stretch of values, which keeps the column as long as its fellows.
  void mutateColumn(std::string& bytes) {
    using Limits = std::numeric_limits<float>;
    constexpr std::array kValues{0.F,
                                 1e-6F,
                                 0.01F,
                                 0.5F,
                                 0.99F,
                                 1.F,
                                 1.01F,
                                 2.F,
                                 20.F,
                                 250.F,
                                 1000.F,
                                 Limits::denorm_min(),
                                 Limits::min(),
                                 Limits::max(),
                                 Limits::infinity(),
                                 Limits::quiet_NaN()};
    const std::size_t count = bytes.size() / sizeof(float);
    if (count == 0) return;
    const std::size_t first = oneIn(4) ? 0 : below(count);
    const std::size_t end = oneIn(4) ? count : first + 1 + below(oneIn(2) ? 1 : count - first);
    const std::size_t operation = below(4);
    float operand = kValues.at(below(kValues.size())) * (oneIn(2) ? 1.F : -1.F);
    if (operation == 3) std::memcpy(&operand, &bytes[below(count) * sizeof(float)], sizeof operand);
    for (std::size_t i = first; i < end; ++i) {
      float value = 0;
      std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
      value = operation == 0 ? value * operand : operation == 1 ? value + operand : operand;
      std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
    }
  }

  /// Small, or beside a power of two.
  std::uint64_t number() { return oneIn(3) ? (std::uint64_t{1} << below(64)) - below(3) : below(oneIn(2) ? 4 : 40); }

  std::mt19937 random_;
};

}  // namespace

std::vector<Record> splitRecords(std::string_view file) {
  std::vector<Record> records;
  const auto take = [&](std::size_t size) {
    const std::string_view bytes = file.substr(0, size);
    file.remove_prefix(bytes.size());
    return bytes;
  };
  take(sizeof(FileHeader));
  for (RecordHeader header; file.size() > sizeof header;) {
    std::memcpy(&header, take(sizeof header).data(), sizeof header);
    records.push_back(
        {std::string(take(header.envelopeBytes)), std::string(take(header.bodyBytes)), header.compression});
  }
  return records;
}

unsigned optionsOf(std::string_view file) {
  constexpr std::size_t kOptionsByte = 12;
  return file.size() > kOptionsByte ? static_cast<unsigned char>(file[kOptionsByte]) : 0;
}

void awaitInput(Socket& socket) {
  for (pollfd signal{socket.descriptor(), POLLIN, 0}; !socket.hasInput();) poll(&signal, 1, -1);
}

const std::filesystem::path& scratch() {
  static const std::filesystem::path folder = setting("TPCTRACK_FUZZ_SCRATCH");
  return folder;
}

}  // namespace tpctrack::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  tpctrack::fuzz::target().run({reinterpret_cast<const char*>(data), size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t maxSize, unsigned seed) {
  tpctrack::fuzz::Mutator mutator(seed);
  if (!tpctrack::fuzz::target().takesRecords || mutator.oneIn(16)) return LLVMFuzzerMutate(data, size, maxSize);
  return mutator.mutateRecords({reinterpret_cast<const char*>(data), size})
      .copy(reinterpret_cast<char*>(data), maxSize);
}
