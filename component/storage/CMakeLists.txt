pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_library(tpctrack_storage STATIC
  append_point.cpp
  cluster_table.cpp
  condition_ranges.cpp
  conditions_file.cpp
  event_reader.cpp
  event_spool.cpp
  growing_table.cpp
  input_writer.cpp
  o2_event_file.cpp
  o2_export.cpp
  o2_files.cpp
  o2_import.cpp
  overwrite_guard.cpp
  pad_event.cpp
  pad_finder.cpp
  pad_table.cpp
  pushback_file.cpp
  recording_format.cpp
  recording_reader.cpp
  recording_set.cpp
  recording_writer.cpp
  run_configs.cpp
  stored_conditions.cpp
  stored_event.cpp
  stored_run.cpp
  table_export.cpp
  table_import.cpp
)
target_link_libraries(tpctrack_storage PUBLIC tpctrack_config tpctrack_protocol
                                       PRIVATE PkgConfig::xxhash PkgConfig::zstd)
