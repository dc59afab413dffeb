find_package(CLI11 REQUIRED)

# Commands register themselves, so their files belong to the program: a library's unreferenced files are not linked.
add_executable(tpctrack
  backends.cpp
  bench.cpp
  command.cpp
  compare.cpp
  completion.cpp
  config.cpp
  ctl.cpp
  dispatch.cpp
  display.cpp
  export.cpp
  import.cpp
  inspect.cpp
  keygen.cpp
  main.cpp
  man_pages.cpp
  qa.cpp
  reco.cpp
  record.cpp
  replay.cpp
  serve.cpp
  simulate.cpp
  usage.cpp
)
target_link_libraries(tpctrack PRIVATE CLI11::CLI11 tpctrack_farm)
target_compile_definitions(tpctrack PRIVATE TPCTRACK_VERSION="${PROJECT_VERSION}")
add_dependencies(tpctrack tpctrack_backends)
# Arguments are parsed once, and optimising the parser would double its compile time.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")
