// Parses the call, runs its command, and turns the outcome into an exit status.
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <google/protobuf/stubs/common.h>
#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include <absl/log/globals.h>
#else
#include <google/protobuf/stubs/logging.h>
#endif

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <map>

#include "component/cli/command.hpp"
#include "component/network/descriptors.hpp"
#include "component/text/file.hpp"
#include "component/text/log.hpp"
#include "tracker/api/hang.hpp"

namespace tpctrack {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongCall = 2;

// Values arrive as text and are converted here: CLI11 would read "010" as octal and wrap "-1" into an unsigned number.
template <class Number>
void assign(const std::string& name, const std::string& text, Number& target) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, target);
  if (error == std::errc::result_out_of_range) throw CLI::ValidationError(name, "'" + text + "' is out of range");
  if (error != std::errc() || stop != end || !std::isfinite(static_cast<double>(target))) {
    const char* whole = std::is_signed_v<Number> ? "a whole number" : "a whole number of at least 0";
    throw CLI::ValidationError(
        name, fmt::format("'{}' is not {}", text, std::is_integral_v<Number> ? whole : "a finite number"));
  }
}
void assign(const std::string& /*name*/, const std::string& text, std::string& target) { target = text; }
void assign(const std::string& /*name*/, const std::string& text, std::vector<std::string>& target) {
  target.push_back(text);
}
template <class Value>
void assign(const std::string& name, const std::string& text, std::optional<Value>& target) {
  assign(name, text, target.emplace());
}

class ParsedArgument : public Argument {
 public:
  explicit ParsedArgument(CLI::Option* option) : option_(option) {}

  Argument& required() override {
    option_->required()->default_str("");
    return *this;
  }
  Argument& range(double lowest, double highest) override {
    return check([=, this](const std::string& text) {
      double value = 0;
      assign(option_->get_name(), text, value);
      return value >= lowest && value <= highest ? "" : fmt::format("{} is outside {} to {}", text, lowest, highest);
    });
  }
  Argument& choices(const std::vector<std::string>& words) override {
    const std::string list = fmt::format("{}", fmt::join(words, "|"));
    valueName(list);
    return check([=](const std::string& text) {
      return std::ranges::count(words, text) > 0 ? "" : fmt::format("'{}' is none of {}", text, list);
    });
  }
  Argument& valueName(const std::string& name) override {
    option_->type_name(name);
    return *this;
  }

 private:
  Argument& check(const std::function<std::string(const std::string&)>& findFault) {
    option_->check(findFault);
    return *this;
  }

  CLI::Option* option_;
};

class ParsedArguments : public Arguments {
 public:
  explicit ParsedArguments(CLI::App* app) : app_(app) {}

  Argument& positional(const std::string& name, ArgumentTarget target, const std::string& help) override {
    return option(name, target, help).valueName("").required();
  }
  Argument& option(const std::string& names, ArgumentTarget target, const std::string& help) override {
    const auto store = [names, target](const CLI::results_t& texts) {
      for (const std::string& text : texts) std::visit([&](auto* value) { assign(names, text, *value); }, target);
      return true;
    };
    CLI::Option* option = app_->add_option(names, store, help)->type_name("VALUE")->default_str(defaultText(target));
    if (std::holds_alternative<std::vector<std::string>*>(target)) {
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
      if (option->nonpositional()) {
        option->delimiter(',');
      } else {
        option->expected(1, -1)->allow_extra_args();
      }
    }
    return arguments_.emplace_back(option);
  }
  void flag(const std::string& names, bool* target, const std::string& help) override {
    const auto set = [target] { *target = true; };
    app_->add_flag_callback(names, set, help);
  }

 private:
  CLI::App* app_;
  std::deque<ParsedArgument> arguments_;
};

/// Prints the footer as it was written. Newer versions of CLI11 would break its lines anew, and drop their indents.
class HelpFormatter : public CLI::Formatter {
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    return Formatter::make_help(app, std::move(name), mode) + Formatter::make_footer(app);
  }
};

/// A file or socket would otherwise get the number of a closed stream, and with it the log's lines. Reading a closed
/// standard input and writing a closed standard output still fail.
void fillClosedStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
  }
}

/// It would log each bad string that a peer sends, past the rate limit. The refusal names the message.
void silenceProtobuf() {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
#else
  google::protobuf::SetLogHandler(nullptr);
#endif
}

int runProgram(int argc, char** argv) {
  CLI::App app(kProgramSummary, "tpctrack");
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "tpctrack " TPCTRACK_VERSION);
  app.require_subcommand(0, 1);
  app.footer("'tpctrack COMMAND --help' gives a command's options and an example.");

  std::map<const CLI::App*, std::unique_ptr<Command>> commands;
  std::deque<ParsedArguments> arguments;
  for (const auto& [name, entry] : registeredCommands()) {
    CLI::App* parser = app.add_subcommand(name, entry->summary);
    Command& command = *(commands[parser] = entry->make());
    command.declare(arguments.emplace_back(parser));
    const std::string details = command.details();
    parser->footer(details + (details.empty() ? "" : "\n\n") + "Example:\n  " + entry->example);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongCall;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kWrongCall;
  }
  commands.at(app.get_subcommands().front())->run();
  checkStandardOutput();
  return 0;
}

}  // namespace
}  // namespace tpctrack

int main(int argc, char** argv) {
  tpctrack::fillClosedStandardStreams();
  tpctrack::raiseDescriptorLimit();
  // A file that reaches its size limit then gives a write error, which names it, instead of ending the process.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  tpctrack::silenceProtobuf();
  int status = 0;
  try {
    status = tpctrack::runProgram(argc, argv);
  } catch (const std::exception& error) {
    tpctrack::logFailure(error.what());
    const bool wrongCall = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    status = wrongCall ? tpctrack::kWrongCall : tpctrack::kFailure;
  }
  tpctrack::flushLog();
  if (tpctrack::aDeviceHangs()) {
    // The command has closed its files. Only the exit handlers are left out, the driver's among them.
    std::cout.flush();
    static_cast<void>(std::fflush(stdout));
    std::_Exit(status);
  }
  return status;
}
