#include "component/cli/command.hpp"

#include <fmt/format.h>

#include <utility>

namespace tpctrack {
namespace {

const Registration*& firstRegistration() {
  static const Registration* first = nullptr;
  return first;
}

}  // namespace

std::string defaultText(const ArgumentTarget& target) {
  return std::visit(
      []<class Value>(const Value* value) -> std::string {
        if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
          return fmt::format("{}", *value);
        }
        return "";
      },
      target);
}

Registration::Registration(const char* name, const char* summary, const char* example, Factory make) noexcept
    : name(name), summary(summary), example(example), make(make), next(std::exchange(firstRegistration(), this)) {}

std::map<std::string, const Registration*> registeredCommands() {
  std::map<std::string, const Registration*> commands;
  for (const auto* entry = firstRegistration(); entry != nullptr; entry = entry->next) commands[entry->name] = entry;
  return commands;
}

}  // namespace tpctrack
