// The fuzz targets. Each takes any bytes, and throws or crashes only if the program is at fault.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

extern "C" {
int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t maxSize, unsigned seed);
std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t maxSize);
}

namespace tpctrack {
class Socket;
}

namespace tpctrack::fuzz {

/// Input is laid out as a recording, but its checksums are not looked at.
void messages(std::string_view input);
/// Laid out in the same way.
void receipts(std::string_view input);
/// Laid out in the same way. Each record is a request to a daemon, and also a reply to `ctl`.
void control(std::string_view input);
/// Input is what a client sends.
void http(std::string_view input);
void recordingFile(std::string_view input);
/// Input is a list of edits to a sound recording.
void damage(std::string_view input);
/// Input is the tables of clusters, truth and particles, with a form feed between them.
void csv(std::string_view input);
/// Input is a table of conditions, a form feed, and the distortion map that it may name as map.csv.
void conditions(std::string_view input);
/// Input is the 32 bytes of settings.dump, then an event's file.
void o2Dump(std::string_view input);

struct Record {
  std::string envelope;
  std::string body;
  std::uint32_t compression = 0;
};

/// The records of a recording, as far as their sizes lead.
std::vector<Record> splitRecords(std::string_view file);

/// The bits that set a target up. They lie in a byte that a recording reserves.
unsigned optionsOf(std::string_view file);

void awaitInput(Socket& socket);

/// The folder that TPCTRACK_FUZZ_SCRATCH names, which targets fill and empty.
const std::filesystem::path& scratch();

/// No refusal of input is a std::logic_error of this kind, so nothing catches it.
inline void require(bool holds, const char* promise) {
  if (!holds) throw std::domain_error(std::string("a promise is broken: ") + promise);
}

}  // namespace tpctrack::fuzz
