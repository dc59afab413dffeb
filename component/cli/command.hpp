// How a command joins the program. Each lives in a file of its own, and only main.cpp sees the argument parser:
//
//   class Greet : public Command {
//     void declare(Arguments& arguments) override { arguments.positional("name", &name_, "Whom to greet"); }
//     void run() override { fmt::print("hello, {}\n", name_); }
//     std::string name_;
//   };
//   const Registration kGreet("greet", "Say hello", "tpctrack greet world", makeCommand<Greet>);
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tpctrack {

inline constexpr const char* kProgramSummary = "Finds and fits tracks in a time projection chamber.";

/// Where an argument's value goes. A plain variable's value beforehand is the default, which --help shows.
using ArgumentTarget =
    std::variant<std::string*, int*, std::uint64_t*, double*, std::vector<std::string>*, std::optional<std::string>*,
                 std::optional<int>*, std::optional<std::uint64_t>*, std::optional<double>*>;

/// The target's present value as --help shows it, or nothing if it has none.
std::string defaultText(const ArgumentTarget& target);

class Argument {
 public:
  virtual ~Argument() = default;
  virtual Argument& required() = 0;
  /// Inclusive.
  virtual Argument& range(double lowest, double highest) = 0;
  virtual Argument& choices(const std::vector<std::string>& words) = 0;
  /// What --help calls the value: "FILE".
  virtual Argument& valueName(const std::string& name) = 0;
};

class Arguments {
 public:
  virtual ~Arguments() = default;
  /// Always required.
  virtual Argument& positional(const std::string& name, ArgumentTarget target, const std::string& help) = 0;
  /// `names` is "--threads" or "-o,--output". A list takes values with commas between them.
  /// A name without dashes is a positional argument that may be left out.
  virtual Argument& option(const std::string& names, ArgumentTarget target, const std::string& help) = 0;
  virtual void flag(const std::string& names, bool* target, const std::string& help) = 0;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  /// What --help says below the options. Paragraphs have a blank line between them, and those that are indented list
  /// a name and its meaning on each line.
  [[nodiscard]] virtual std::string details() const { return ""; }
  /// Returning is exit status 0. std::invalid_argument, for a wrong call or configuration, is 2; other exceptions
  /// are 1.
  virtual void run() = 0;
};

template <class Derived>
std::unique_ptr<Command> makeCommand() {
  return std::make_unique<Derived>();
}

/// A constant of this type, at namespace scope, adds a command.
struct Registration {
  using Factory = std::unique_ptr<Command> (*)();
  Registration(const char* name, const char* summary, const char* example, Factory make) noexcept;

  const char* name;
  const char* summary;
  const char* example;
  Factory make;
  const Registration* next;
};

/// By name.
std::map<std::string, const Registration*> registeredCommands();

}  // namespace tpctrack
