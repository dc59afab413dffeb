# Tests of component/FOLDER lie in FOLDER/. Their own code does little work, so it is not optimised.
add_executable(component_tests
  compare/trace_test.cpp
  config/config_test.cpp
  csv/csv_test.cpp
  events/convert_test.cpp
  events/event_builder_test.cpp
  files/stored_event_test.cpp
  messages/number_set_test.cpp
  qa/qa_test.cpp
  recording/recording_test.cpp
  simulation/simulation_test.cpp
)
target_link_libraries(component_tests PRIVATE
  GTest::gtest_main
  tpctrack_compare
  tpctrack_config
  tpctrack_csv
  tpctrack_events
  tpctrack_qa
  tpctrack_recording
  tpctrack_simulation
  tpctrack_tables
)
target_compile_options(component_tests PRIVATE -O0)
set_target_properties(component_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
gtest_discover_tests(component_tests DISCOVERY_MODE PRE_TEST)
