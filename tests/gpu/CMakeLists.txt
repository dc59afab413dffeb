add_executable(gpu_tests
  api/tracker_test.cpp
  backends/device_shape.cpp
  backends/device_test.cpp
  backends/identity_test.cpp
  backends/slot_test.cpp
  math/functions_test.cpp
  math/kalman_test.cpp
  support.cpp
  tracking/given_segments_test.cpp
  tracking/grid_test.cpp
  tracking/hostile_test.cpp
  tracking/merger_test.cpp
  tracking/quality_test.cpp
)
target_link_libraries(gpu_tests PRIVATE
  GTest::gtest_main tpctrack_backend_support tpctrack_config tpctrack_device tpctrack_qa tpctrack_simulation)
target_compile_options(gpu_tests PRIVATE -O0)
set_source_files_properties(backends/device_shape.cpp PROPERTIES COMPILE_OPTIONS -O1)
# They use the kernels' namespace, whose names would clash with those of the other tests.
set_source_files_properties(backends/device_test.cpp backends/slot_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(backends/device_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TPCTRACK_HAS_OPENCL=$<TARGET_EXISTS:opencl>)
add_dependencies(gpu_tests tpctrack_backends)
# Beside bin/, so that it finds the back ends as the program does.
set_target_properties(gpu_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
gtest_discover_tests(gpu_tests DISCOVERY_MODE PRE_TEST)

if(TARGET opencl)
  add_test(NAME OpenCl.ItsSpirvIsValid COMMAND spirv-val ${CMAKE_BINARY_DIR}/gpu/kernels.spv)
endif()
add_test(NAME Tracker.ConfiguresAlone
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR}/gpu -B alone -G Ninja -DTPCTRACK_CUDA=OFF)
