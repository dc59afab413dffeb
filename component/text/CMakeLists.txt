find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)

add_library(tpctrack_text STATIC
  csv_reader.cpp
  csv_records.cpp
  csv_writer.cpp
  file.cpp
  json.cpp
  log.cpp
  log_writer.cpp
  progress.cpp
  throttle.cpp
)
target_link_libraries(tpctrack_text PUBLIC nlohmann_json::nlohmann_json PRIVATE spdlog::spdlog ZLIB::ZLIB)
target_include_directories(tpctrack_text PUBLIC ${PROJECT_SOURCE_DIR})
# More optimisation would only add to its compile time.
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O1)
