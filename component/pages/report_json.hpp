// The figures of `qa --report` as web/report.js reads them.
#pragma once

#include "component/files/event_reader.hpp"
#include "component/pages/json_text.hpp"
#include "component/qa/qa.hpp"
#include "component/qa/survey.hpp"

namespace tpctrack {

/// `qa` needs its curves, and is left out if it has seen no event.
Json reportJson(const std::string& file, const std::vector<StoredRun>& runs, const Survey& survey, const Qa& qa);

}  // namespace tpctrack
