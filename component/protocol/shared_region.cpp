#include "component/protocol/shared_region.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <system_error>

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>

#include "component/protocol/message.hpp"

namespace tpctrack {
namespace {

namespace interprocess = boost::interprocess;

int checkedCall(int result, const std::string& action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot " + action);
  return result;
}

std::string regionName(std::uint64_t token) { return fmt::format("tpctrack-{:016x}", token); }

std::span<char> mapWhole(const interprocess::file_mapping& file, std::size_t size, interprocess::mapped_region& to) {
  to = interprocess::mapped_region(file, file.get_mode(), 0, size);
  // A core dump would fill the pages that nobody has touched.
  madvise(to.get_address(), size, MADV_DONTDUMP);
  return {static_cast<char*>(to.get_address()), size};
}

}  // namespace

struct SharedRegion::Mapping {
  class OpenFile {
   public:
    explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
    ~OpenFile() { close(descriptor_); }
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;

    [[nodiscard]] int descriptor() const { return descriptor_; }
    [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

   private:
    int descriptor_;
  };

  /// Its owner's, through which others open it.
  std::optional<OpenFile> file;
  std::uint32_t process = static_cast<std::uint32_t>(getpid());
  interprocess::mapped_region region;
};

SharedRegion::SharedRegion(std::size_t size) : mapping_(std::make_unique<Mapping>()), token_(randomId()), isOwn_(true) {
  const std::string action = "make shared memory";
  const Mapping::OpenFile& file = mapping_->file.emplace(
      checkedCall(memfd_create(regionName(token_).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING), action));
  checkedCall(fchmod(file.descriptor(), S_IRUSR | S_IWUSR), action);
  checkedCall(ftruncate(file.descriptor(), static_cast<off_t>(size)), action);
  try {
    memory_ = mapWhole({file.path().c_str(), interprocess::read_write}, size, mapping_->region);
  } catch (const interprocess::interprocess_exception& error) {
    throw std::runtime_error(fmt::format("cannot {}: {}", action, error.what()));
  }
  checkedCall(fcntl(file.descriptor(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE), action);
}

SharedRegion::SharedRegion(const v1::BodyHandle& handle)
    : mapping_(std::make_unique<Mapping>()), token_(handle.token()), isOwn_(false) {
  const std::string path = fmt::format("/proc/{}/fd/{}", handle.process(), handle.file());
  // O_PATH opens no pipe or device, and keeps the file from being swapped between the checks.
  const Mapping::OpenFile file(checkedCall(open(path.c_str(), O_PATH | O_CLOEXEC), "open " + path));
  if (std::filesystem::read_symlink(file.path()) != "/memfd:" + regionName(token_) + " (deleted)") {
    throw std::runtime_error(path + " is not the shared memory that the handle names");
  }
  try {
    const interprocess::file_mapping readable(file.path().c_str(), interprocess::read_only);
    const int descriptor = readable.get_mapping_handle().handle;
    // Reading past the end of a file that has shrunk is SIGBUS.
    if ((checkedCall(fcntl(descriptor, F_GET_SEALS), "read the seals of " + path) & F_SEAL_SHRINK) == 0) {
      throw std::runtime_error(path + " is not sealed against shrinking");
    }
    struct stat status {};
    checkedCall(fstat(descriptor, &status), "read the size of " + path);
    if (status.st_uid != geteuid()) throw std::runtime_error(path + " belongs to another user");
    const auto size = static_cast<std::uint64_t>(status.st_size);
    if (size == 0 || size > kMaxRegionBytes) {
      throw std::runtime_error(fmt::format("{} has {} bytes, not 1 to {}", path, size, kMaxRegionBytes));
    }
    memory_ = mapWhole(readable, size, mapping_->region);
  } catch (const interprocess::interprocess_exception& error) {
    throw std::runtime_error(fmt::format("cannot map {}: {}", path, error.what()));
  }
}

SharedRegion::~SharedRegion() = default;

void SharedRegion::describe(const Bytes& bytes, v1::BodyHandle& handle) const {
  handle.set_process(mapping_->process);
  handle.set_file(static_cast<std::uint32_t>(mapping_->file.value().descriptor()));
  handle.set_token(token_);
  handle.set_offset(static_cast<std::uint64_t>(bytes.data() - memory_.data()));
  handle.set_size(bytes.size());
}

}  // namespace tpctrack
