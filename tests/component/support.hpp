// What the tests of the component share.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace tpctrack {

/// A new folder that goes away with this object.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "tpctrack-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
    path_ = pattern;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] std::string path(const std::string& name) const { return path_ / name; }

  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
    return path(name);
  }

 private:
  std::filesystem::path path_;
};

/// Holds if `action` throws an Error whose message contains `text`.
template <class Error = std::exception, class Action>
testing::AssertionResult failsWith(Action action, std::string_view text) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message \"" << error.what() << "\" lacks \"" << text << '"';
  }
  return testing::AssertionFailure() << "nothing was thrown; expected \"" << text << '"';
}

}  // namespace tpctrack
