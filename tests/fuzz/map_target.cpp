// The readers of distortion maps and of tables of conditions.
#include <cmath>
#include <fstream>

#include "component/config/config.hpp"
#include "component/protocol/encoded_map.hpp"
#include "component/protocol/recent_maps.hpp"
#include "component/storage/conditions_file.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tpctrack::fuzz {

void conditions(std::string_view input) {
  const std::string_view table = input.substr(0, input.find('\f'));
  // A table must not make the fuzzer open files outside its folder.
  if (table.find('/') != std::string_view::npos) return;
  const std::filesystem::path folder = scratch() / "conditions";
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "table.csv", std::ios::binary) << table;
  std::ofstream(folder / "map.csv", std::ios::binary) << input.substr(std::min(table.size() + 1, input.size()));
  std::optional<ConditionsFile> file;
  try {
    file.emplace(folder / "table.csv");
  } catch (const ConfigError&) {
    return;
  }
  SentMaps sent;
  ReceivedMaps received;
  for (std::uint64_t number = 0; number < 4; ++number) {
    Message event = makeEventMessage(v1::TOPIC_CLUSTERS, {7, 1}, number, v1::Conditions());
    file->apply(event);
    if (const std::optional<Message> map = sent.dueBefore(event)) {
      sent.add(*map);
      received.keep(*map);
    }
    event.distortions = {};
    received.attach(event);
    if (!event.envelope.conditions().has_distortions()) continue;
    require(event.distortions.map != nullptr, "an event gets the map that it names");
    const Distortion shift = event.distortions.map->map->at(1, 120, -3, -70);
    require(std::abs(shift.dr) < 2 * kMaxDistortion, "a map that was read can be interpolated");
  }
}

}  // namespace tpctrack::fuzz
