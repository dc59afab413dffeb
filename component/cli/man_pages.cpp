#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <sstream>

#include "component/cli/usage.hpp"
#include "component/text/file.hpp"

namespace tpctrack {
namespace {

/// Text that roff prints as it stands, also at the start of a line.
std::string toRoff(std::string_view text) {
  std::string roff = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        roff += "\\e";
        break;
      case '-':
        roff += "\\-";
        break;
      case '\'':
        roff += "\\(aq";
        break;
      default:
        roff += letter;
    }
  }
  return roff;
}

/// "-o, --output FILE" or "events".
std::string manTerm(const ArgumentUsage& argument) {
  const std::string names = toRoff(fmt::format("{}", fmt::join(argument.names, ", ")));
  if (argument.isPositional()) return fmt::format("\\fI{}\\fR{}", names, argument.isList ? "..." : "");
  if (argument.valueName.empty()) return fmt::format("\\fB{}\\fR", names);
  return fmt::format("\\fB{}\\fR \\fI{}\\fR", names, toRoff(argument.valueName));
}

std::string manEntry(const ArgumentUsage& argument) {
  std::string text = argument.help + '.';
  if (!argument.choices.empty()) text += fmt::format(" The choices are {}.", fmt::join(argument.choices, ", "));
  if (!argument.defaultValue.empty()) text += fmt::format(" The default is {}.", argument.defaultValue);
  if (argument.isRequired && !argument.isPositional()) text += " It is required.";
  return fmt::format(".TP\n{}\n{}\n", manTerm(argument), toRoff(text));
}

std::string_view withoutIndent(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

/// In a list, a name is indented by two spaces, and the further lines of its meaning by more.
std::string manLine(std::string_view line) {
  const std::string_view text = withoutIndent(line);
  if (text.empty()) return ".PP";
  const std::size_t gap = text.find("  ");
  if (line.size() - text.size() != 2 || gap == std::string_view::npos) return toRoff(text);
  return fmt::format(".TP\n{}\n{}", toRoff(text.substr(0, gap)), toRoff(withoutIndent(text.substr(gap))));
}

std::string manDescription(const Registration& command) {
  std::string roff = toRoff(command.summary) + ".\n";
  const std::string details = command.make()->details();
  std::istringstream lines(details.empty() ? "" : '\n' + details);
  for (std::string line; std::getline(lines, line);) roff += manLine(line) + '\n';
  return roff;
}

/// Lines are neither stretched nor hyphenated, so that what they show can be typed.
std::string manHeading(std::string page, std::string_view summary) {
  const std::string name = toRoff(page);
  for (char& letter : page) letter = static_cast<char>(std::toupper(letter));
  return fmt::format(".TH {} 1 \"\" \"tpctrack {}\"\n.ad l\n.nh\n.SH NAME\n{} \\- {}\n", toRoff(page), TPCTRACK_VERSION,
                     name, toRoff(summary));
}

std::string manPageOf(const Registration& command) {
  std::string positionals;
  std::string entries;
  for (const ArgumentUsage& argument : usageOf(command)) {
    if (argument.isPositional()) {
      positionals += argument.isRequired ? ' ' + manTerm(argument) : " [" + manTerm(argument) + ']';
    }
    entries += manEntry(argument);
  }
  return manHeading(fmt::format("tpctrack-{}", command.name), command.summary) +
         fmt::format(
             ".SH SYNOPSIS\n\\fBtpctrack {}\\fR [\\fIoptions\\fR]{}\n"
             ".SH DESCRIPTION\n{}"
             ".SH OPTIONS\n{}"
             ".SH EXAMPLE\n{}\n"
             ".SH SEE ALSO\n.BR tpctrack (1)\n",
             toRoff(command.name), positionals, manDescription(command), entries, toRoff(command.example));
}

std::string manPageOfProgram() {
  std::string entries;
  for (const auto& [name, command] : registeredCommands()) {
    entries += fmt::format(".TP\n.BR tpctrack\\-{} (1)\n{}.\n", toRoff(name), toRoff(command->summary));
  }
  return manHeading("tpctrack", kProgramSummary) +
         fmt::format(
             ".SH SYNOPSIS\n\\fBtpctrack\\fR \\fIcommand\\fR [\\fIoptions\\fR]\n"
             ".br\n\\fBtpctrack \\-\\-help\\fR | \\fB\\-\\-version\\fR\n"
             ".SH COMMANDS\n{}"
             ".SH EXIT STATUS\nIt is 0 after success, 2 after a wrong call or configuration, and 1 otherwise.\n"
             ".SH SEE ALSO\nThe manual is in \\fIshare/tpctrack/docs\\fR, below the prefix of the installation.\n",
             entries);
}

class ManPages : public Command {
  void declare(Arguments& arguments) override { arguments.positional("folder", &folder_, "Where to write them"); }

  void run() override {
    std::filesystem::create_directories(folder_);
    write("tpctrack.1", manPageOfProgram());
    for (const auto& [name, command] : registeredCommands()) write("tpctrack-" + name + ".1", manPageOf(*command));
  }

  void write(const std::string& name, const std::string& page) const {
    OutputFile file(std::filesystem::path(folder_) / name);
    file.write(page);
    file.close();
  }

  std::string folder_;
};

const Registration kManPages("man-pages", "Write a man page for each command",
                             "tpctrack man-pages ~/.local/share/man/man1", makeCommand<ManPages>);

}  // namespace
}  // namespace tpctrack
