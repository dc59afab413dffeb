# One program holds every target. Under scripts/sanitize's flags libFuzzer drives it, and otherwise a seeded loop.
find_package(PkgConfig REQUIRED)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq cppzmq)

add_executable(fuzz daemon_targets.cpp damage_target.cpp file_targets.cpp fuzz.cpp handle_target.cpp map_target.cpp
                    message_target.cpp receipt_target.cpp report_target.cpp)
target_link_libraries(fuzz PRIVATE tpctrack_farm tpctrack_pages PkgConfig::zmq)
add_dependencies(fuzz tpctrack_backends)
set_target_properties(fuzz PROPERTIES OUTPUT_NAME fuzzer RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

if(CMAKE_CXX_FLAGS_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  # The mutator's own branches are no progress.
  set_source_files_properties(fuzz.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  # Kernels compare indices, not keywords, so tracing their comparisons would only slow them.
  foreach(backend cpu-avx512 cpu-avx2 cpu-scalar)
    if(TARGET ${backend})
      target_compile_options(${backend} PRIVATE -fno-sanitize-coverage=trace-cmp)
    endif()
  endforeach()
else()
  target_sources(fuzz PRIVATE seeded_loop.cpp)
  target_compile_options(fuzz PRIVATE -O0)
  add_test(NAME fuzz.seeded COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${CMAKE_BINARY_DIR}
                                    ${CMAKE_CURRENT_BINARY_DIR}/seeds --run)
endif()
