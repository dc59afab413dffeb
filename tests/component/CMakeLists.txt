# Tests of component/FOLDER lie in FOLDER/. Their own code does little work, so it is not optimised.
add_executable(component_tests
  config/config_test.cpp
  network/credit_window_test.cpp
  protocol/cluster_ids_test.cpp
  protocol/convert_test.cpp
  protocol/event_builder_test.cpp
  protocol/field_reader_test.cpp
  protocol/number_set_test.cpp
  protocol/open_frames_test.cpp
  storage/recording_test.cpp
  storage/stored_event_test.cpp
  text/csv_test.cpp
  validation/frame_simulation_test.cpp
  validation/qa_test.cpp
  validation/simulation_test.cpp
  validation/stage_trace_test.cpp
)
# The tests hold the field reader against UnknownFieldSet, which the lite runtime lacks.
target_link_libraries(component_tests PRIVATE GTest::gtest_main protobuf::libprotobuf tpctrack_network tpctrack_storage
  tpctrack_validation)
target_compile_options(component_tests PRIVATE -O0)
set_target_properties(component_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
gtest_discover_tests(component_tests DISCOVERY_MODE PRE_TEST)
