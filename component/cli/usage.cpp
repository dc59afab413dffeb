#include "component/cli/usage.hpp"

#include <fmt/ranges.h>

#include <deque>
#include <sstream>

namespace tpctrack {
namespace {

class NotedArgument : public Argument {
 public:
  NotedArgument(const std::string& names, const std::string& help) {
    std::istringstream list(names);
    for (std::string name; std::getline(list, name, ',');) usage.names.push_back(name);
    usage.help = help;
  }

  Argument& required() override {
    usage.isRequired = true;
    usage.defaultValue.clear();
    return *this;
  }
  Argument& range(double /*lowest*/, double /*highest*/) override { return *this; }
  Argument& choices(const std::vector<std::string>& words) override {
    usage.choices = words;
    return valueName(fmt::format("{}", fmt::join(words, "|")));
  }
  Argument& valueName(const std::string& name) override {
    usage.valueName = name;
    return *this;
  }

  ArgumentUsage usage;
};

class NotedArguments : public Arguments {
 public:
  Argument& positional(const std::string& name, ArgumentTarget target, const std::string& help) override {
    return option(name, target, help).required();
  }
  Argument& option(const std::string& names, ArgumentTarget target, const std::string& help) override {
    NotedArgument& argument = noted.emplace_back(names, help);
    argument.usage.defaultValue = defaultText(target);
    argument.usage.isList = std::holds_alternative<std::vector<std::string>*>(target);
    return argument.valueName("VALUE");
  }
  void flag(const std::string& names, bool* /*target*/, const std::string& help) override {
    noted.emplace_back(names, help);
  }

  std::deque<NotedArgument> noted;
};

}  // namespace

std::vector<ArgumentUsage> usageOf(const Registration& registration) {
  NotedArguments arguments;
  arguments.flag("-h,--help", nullptr, "Print the options and an example");
  registration.make()->declare(arguments);
  std::vector<ArgumentUsage> usages;
  usages.reserve(arguments.noted.size());
  for (const NotedArgument& argument : arguments.noted) usages.push_back(argument.usage);
  return usages;
}

}  // namespace tpctrack
