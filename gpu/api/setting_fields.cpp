#include "gpu/api/setting_fields.hpp"

#include <sstream>
#include <stdexcept>

namespace tpctrack {

std::vector<SettingField> settingFields(Settings& settings) {
  return {
      {"fit.min_clusters", &settings.minTrackClusters, 5, 1000},
  };
}

void checkSettings(Settings settings) {
  for (const SettingField& field : settingFields(settings)) {
    const double value = std::visit([](const auto* number) { return static_cast<double>(*number); }, field.value);
    // The bounds are rounded as the value was, so that each is itself allowed.
    if (value >= static_cast<float>(field.lowest) && value <= static_cast<float>(field.highest)) continue;
    std::ostringstream message;
    message << "tracking." << field.key << " is " << value << ", outside " << field.lowest << " to " << field.highest;
    throw std::invalid_argument(message.str());
  }
}

}  // namespace tpctrack
