#include <fmt/format.h>

#include "component/cli/command.hpp"
#include "component/network/keys.hpp"

namespace tpctrack {
namespace {

class Keygen : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("name", &name_, "The two files' path, without .key and .pub");
  }

  [[nodiscard]] std::string details() const override {
    return R"(It writes NAME.key, which only its owner can read, and NAME.pub, and never replaces a file. Each is one
line: 'secret' or 'public', the key in Z85, and a name. Your own programs give the second word to
ZeroMQ's CURVE options. A secret key that every user can read is refused.)";
  }

  void run() override {
    makeKeyFiles(name_);
    fmt::print("wrote the secret key to {0}.key, and the public key to {0}.pub\n", name_);
  }

  std::string name_;
};

const Registration kKeygen("keygen", "Make a pair of CURVE keys", "tpctrack keygen farm", makeCommand<Keygen>);

}  // namespace
}  // namespace tpctrack
