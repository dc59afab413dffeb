add_library(tracker_test_support STATIC frames.cpp support.cpp)
target_link_libraries(tracker_test_support PUBLIC
  GTest::gtest_main tpctrack_backend_support tpctrack_config tpctrack_validation)
target_compile_options(tracker_test_support PUBLIC -O0)

# Beside bin/, so that it finds the back ends as the program does.
function(add_tracker_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tracker_test_support)
  add_dependencies(${name} tpctrack_backends)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

add_tracker_tests(tracker_tests
  api/frame_input_test.cpp
  api/task_sharer_test.cpp
  api/tracker_test.cpp
  backends/batch_test.cpp
  backends/device_shape.cpp
  backends/identity_test.cpp
  math/functions_test.cpp
  math/kalman_test.cpp
  sequence/arena_test.cpp
  stages/kernels_alone_test.cpp
  tracking/beam_test.cpp
  tracking/frame_test.cpp
  tracking/given_segments_test.cpp
  tracking/grid_test.cpp
  tracking/hostile_test.cpp
  tracking/merger_test.cpp
  tracking/quality_test.cpp
  tracking/real_detector_test.cpp
)
set_source_files_properties(backends/device_shape.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_test(NAME Tracker.ConfiguresAlone COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR}/tracker -B alone -G Ninja)
