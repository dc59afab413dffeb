// The fuzz targets. Each takes any bytes, and throws or crashes only if the program is at fault.
//
// The first inputs come from seeds.py, and none has over 128 KiB. For messages the mutator changes one Protobuf field
// at any depth, and writes lengths and checksums anew; one mutant in 16 has raw bytes changed. Each target promises:
//
//   messages    every event that is taken gets one result, of finite tracks, with the same bits on cpu-scalar
//   receipts    an event is released once, and only by a receipt that names it; a sound receiver then gets the rest
//   control     every request gets a reply, a refused one changes nothing, and ctl's output cannot drive the terminal
//   http        every request gets a well-formed reply, and only GET and HEAD are served
//   recording   it is read, or refused with a cause
//   damage      no wrong message is given; after one edit exactly the intact records are, and appending loses nothing
//   csv         the tracker takes whatever is imported
//   conditions  they are read, or refused with a cause, and an event gets the map that it names
//   o2dump      as csv; no cluster is dropped, and a faulty folder leaves no recording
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
/// Laid out in the same way. The records reach a receiver that takes handles and stripes.
void handles(std::string_view input);
/// Laid out in the same way. Each body is a report to a scheduler.
void reports(std::string_view input);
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
