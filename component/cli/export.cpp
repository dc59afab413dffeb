#include <fmt/format.h>

#include <stdexcept>
#include <unordered_set>

#include "component/cli/command.hpp"
#include "component/storage/event_reader.hpp"
#include "component/storage/o2_dump.hpp"
#include "component/storage/table_export.hpp"
#include "component/text/progress.hpp"

namespace tpctrack {
namespace {

class Export : public Command {
  void declare(Arguments& arguments) override {
    arguments.positional("recording", &input_, "Any recording");
    arguments.option("--csv", &folder_, "The folder for the tables").valueName("DIR");
    arguments.option("--o2-dump", &o2Dump_, "The folder for ALICE O2 events, in place of tables").valueName("DIR");
    arguments.option("--nth-run", &nthRun_, "Only the recording's Nth run, from 1").valueName("N").range(1, 1e9);
  }

  [[nodiscard]] std::string details() const override {
    return R"(--csv writes a table for each part that the recording carries, and replaces files of the same names.
Floats have the fewest digits that read back to the same bits. Only summaries.csv holds timings and the
back end's name, so the other tables compare byte for byte. Cells that an event lacks are empty.

--o2-dump needs a folder without events, and clusters of 36 slices with 159 or 152 rows. A folder has
one field, and either time frames or triggered events. Events are numbered from 0. Truth, tracks, the
drift velocity and a trigger's time are left out. Clusters by pad and time become native ones, without
ids, with widths of 0, and with the total charge for their peak; O2 has not been run on those. Copy the
two tpctransform files that O2 needs from one of its own folders. After an error, the folder holds the
events before the fault.)";
  }

  void run() override {
    if (folder_.empty() == o2Dump_.empty()) throw std::invalid_argument("give either --csv or --o2-dump");
    if (!o2Dump_.empty()) return exportO2Dump(input_, nthRun_, o2Dump_);
    EventReader reader(input_);
    TableExport tables(folder_);
    std::unordered_set<std::uint64_t> numbers;
    try {
      Progress progress("exported");
      while (const std::optional<StoredEvent> event = reader.next()) {
        if (nthRun_ && reader.runIndex() + 1 != *nthRun_) continue;
        if (!numbers.insert(event->number).second) {
          throw std::runtime_error(
              fmt::format("{} has a second event {}, which the tables could not tell from the "
                          "first; export one run at a time with --nth-run",
                          input_, event->number));
        }
        tables.add(*event);
        progress.show(numbers.size(), std::nullopt);
      }
    } catch (const std::exception&) {
      // The events before the fault are whole, and worth having.
      tables.finish();
      throw;
    }
    if (nthRun_ > reader.runs().size()) {
      throw std::invalid_argument(fmt::format("--nth-run: {} has only {} runs", input_, reader.runs().size()));
    }
    std::string names;
    for (const std::string& name : tables.finish()) names.append(" ").append(name);
    fmt::print(stderr, "{}: {} events in{}\n", folder_, numbers.size(), names.empty() ? " no tables" : names);
    reader.checkUndamaged();
  }

  std::string input_;
  std::string folder_;
  std::string o2Dump_;
  std::optional<std::uint64_t> nthRun_;
};

const Registration kExport("export", "Write a recording as CSV tables or O2 events",
                           "tpctrack export tracks.tpc --csv tables", makeCommand<Export>);

}  // namespace
}  // namespace tpctrack
