#include <fmt/format.h>
#include <fmt/ranges.h>

#include "component/cli/usage.hpp"

namespace tpctrack {
namespace {

/// Where it offers no word, the shell offers file names.
constexpr const char* kCompletionScript = R"sh(# Written by "tpctrack completion".
_tpctrack() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  if ((COMP_CWORD == 1)); then
    words='{} --help --version'
  else
    case "${{COMP_WORDS[1]}} $before $word" in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _tpctrack tpctrack
)sh";

/// The script's cases for one command: an option's value, an option, and a positional argument.
std::string completionCases(const Registration& command) {
  std::string cases;
  const auto offer = [&](const std::string& pattern, const std::vector<std::string>& words) {
    cases += fmt::format("      '{} '{}) words='{}' ;;\n", command.name, pattern, fmt::join(words, " "));
  };
  std::vector<std::string> options;
  std::vector<std::string> positionalChoices;
  for (const ArgumentUsage& argument : usageOf(command)) {
    if (argument.isPositional()) {
      positionalChoices.insert(positionalChoices.end(), argument.choices.begin(), argument.choices.end());
      continue;
    }
    for (const std::string& name : argument.names) {
      options.push_back(name);
      if (!argument.valueName.empty()) offer(fmt::format("'{} '*", name), argument.choices);
    }
  }
  offer("*' -'*", options);
  if (!positionalChoices.empty()) offer("*", positionalChoices);
  return cases;
}

class Completion : public Command {
  void declare(Arguments& /*arguments*/) override {}

  void run() override {
    std::vector<std::string> names;
    std::string cases;
    for (const auto& [name, command] : registeredCommands()) {
      names.push_back(name);
      cases += completionCases(*command);
    }
    fmt::print(kCompletionScript, fmt::join(names, " "), cases);
  }
};

const Registration kCompletion("completion", "Print a script with which bash completes commands and options",
                               "source <(tpctrack completion)", makeCommand<Completion>);

}  // namespace
}  // namespace tpctrack
