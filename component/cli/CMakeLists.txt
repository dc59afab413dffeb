find_package(CLI11 REQUIRED)

# Commands register themselves, so their files belong to the program: a library's unreferenced files are not linked.
add_executable(tpctrack
  main.cpp
)
target_link_libraries(tpctrack PRIVATE
  CLI11::CLI11
  tpctrack_config
  tpctrack_log
  tpctrack_recording
)
# Arguments are parsed once, and optimising the parser would double its compile time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS TPCTRACK_VERSION="${PROJECT_VERSION}")
