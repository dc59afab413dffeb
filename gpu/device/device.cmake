# The host side that CUDA and OpenCL share, and the list of kernels from which both make their entry points.
add_library(tpctrack_device STATIC EXCLUDE_FROM_ALL
  device/batch.cpp device/choice.cpp device/plan.cpp device/program.cpp device/slot.cpp
  device/watched_thread.cpp)
target_link_libraries(tpctrack_device PUBLIC tpctrack_backend_support)
set_target_properties(tpctrack_device PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
# A program is made once for each task, so its many templates are not worth optimising.
set_source_files_properties(device/program.cpp device/list_kernels.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")

add_executable(list_kernels EXCLUDE_FROM_ALL device/list_kernels.cpp)
target_link_libraries(list_kernels PRIVATE tpctrack_device)
set_target_properties(list_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT kernel_list.inc
  COMMAND list_kernels kernel_list.new
  COMMAND ${CMAKE_COMMAND} -E copy_if_different kernel_list.new kernel_list.inc
  DEPENDS list_kernels)
add_custom_target(kernel_list DEPENDS kernel_list.inc)
set(kernel_includes -I${CMAKE_CURRENT_SOURCE_DIR}/.. -I${CMAKE_CURRENT_BINARY_DIR})
