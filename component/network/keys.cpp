#include "component/network/keys.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace tpctrack {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kKeyCharacters = 40;
constexpr std::uintmax_t kMaxFileBytes = 1U << 20U;
constexpr std::array<std::string_view, 4> kHeadings{"[input]", "[output]", "[publish]", "[control]"};
using KeyText = std::array<char, kKeyCharacters + 1>;

bool isKey(const std::string& text) {
  std::array<std::uint8_t, 32> bytes{};
  return text.size() == kKeyCharacters && text.find('\0') == std::string::npos &&
         zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

std::vector<std::string> readKeys(const std::string& path, const std::string& kind, const std::string& purpose = "") {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  std::ifstream file;
  if (!error) file.open(path);
  if (!error && !file) error.assign(errno, std::generic_category());
  if (error) throw std::invalid_argument(fmt::format("cannot read the keys in {}: {}", path, error.message()));
  if (size > kMaxFileBytes) throw std::invalid_argument(fmt::format("{} is over {} bytes", path, kMaxFileBytes));

  std::vector<std::string> keys;
  std::string line;
  bool applies = true;
  for (int number = 1; std::getline(file, line); ++number) {
    std::string word;
    std::string key;
    std::istringstream(line) >> word >> key;
    if (word.empty() || word.starts_with('#')) continue;
    if (word.starts_with('[') && !purpose.empty()) {
      if (std::ranges::count(kHeadings, word) == 0 || !(key.empty() || key.starts_with('#'))) {
        throw std::invalid_argument(fmt::format("{}:{}: a heading is one of {}, on a line of its own", path, number,
                                                fmt::join(kHeadings, ", ")));
      }
      applies = word == "[" + purpose + "]";
      continue;
    }
    if (word != kind || !isKey(key)) {
      throw std::invalid_argument(fmt::format("{}:{}: this is not '{} KEY', as 'tpctrack keygen' writes it to NAME.{}",
                                              path, number, kind, kind == "secret" ? "key" : "pub"));
    }
    if (applies) keys.push_back(key);
  }
  return keys;
}

std::string readOneKey(const std::string& path, const std::string& kind) {
  const std::vector<std::string> keys = readKeys(path, kind);
  if (keys.size() != 1) throw std::invalid_argument(fmt::format("{} holds {} keys, not one", path, keys.size()));
  return keys.front();
}

void writeNewFile(const std::string& path, const std::string& text, mode_t mode) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  const bool written = file >= 0 && write(file, text.data(), text.size()) == std::ssize(text) && fsync(file) == 0;
  const int cause = errno;
  const bool closed = file >= 0 && close(file) == 0;
  if (!written || !closed)
    throw std::system_error(written ? errno : cause, std::generic_category(), "cannot write " + path);
}

}  // namespace

void makeKeyFiles(const std::string& name) {
  const std::string remark = fs::path(name).filename();
  if (remark.empty() || remark.find_first_of("\r\n") != std::string::npos) {
    throw std::invalid_argument("the keys need a name on one line, such as keys/farm");
  }
  for (const char* ending : {".key", ".pub"}) {
    if (fs::exists(name + ending)) throw std::invalid_argument(name + ending + " exists, and keys are never replaced");
  }
  KeyText publicKey{};
  KeyText secretKey{};
  if (zmq_curve_keypair(publicKey.data(), secretKey.data()) != 0) {
    throw std::runtime_error(fmt::format("cannot make keys: {}", zmq_strerror(zmq_errno())));
  }
  writeNewFile(name + ".key", fmt::format("secret {} {}\n", secretKey.data(), remark), 0600);
  writeNewFile(name + ".pub", fmt::format("public {} {}\n", publicKey.data(), remark), 0644);
}

std::string readSecretKey(const std::string& path) {
  std::string key = readOneKey(path, "secret");
  if ((fs::status(path).permissions() & fs::perms::others_read) != fs::perms::none) {
    throw std::invalid_argument("every user can read the secret key " + path + "; 'chmod o-r' ends that");
  }
  return key;
}

std::string readPublicKey(const std::string& path) { return readOneKey(path, "public"); }

std::vector<std::string> readAllowedKeys(const std::string& path, const std::string& purpose) {
  return readKeys(path, "public", purpose);
}

std::string publicKeyOf(const std::string& secretKey) {
  KeyText key{};
  if (zmq_curve_public(key.data(), secretKey.c_str()) != 0) {
    throw std::runtime_error(fmt::format("cannot derive a public key: {}", zmq_strerror(zmq_errno())));
  }
  return key.data();
}

}  // namespace tpctrack
