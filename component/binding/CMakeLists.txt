# The compiled part of the Python module. All of the module but its Tracker works without it.
find_program(Python_EXECUTABLE python3 HINTS ENV CONDA_PREFIX /usr PATH_SUFFIXES bin DOC "The Python to build for")
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 2.10 CONFIG QUIET)
endif()
if(NOT pybind11_FOUND)
  message(STATUS "No tpctrack.Tracker in Python: it needs pybind11, and Python 3.11 or later with its headers")
  add_custom_target(tpctrack_python)
  return()
endif()

Python_add_library(tpctrack_python MODULE WITH_SOABI binding.cpp cluster_encoder.cpp local_tracker.cpp)
target_link_libraries(tpctrack_python PRIVATE pybind11::headers tpctrack_event_tracker)
target_link_options(tpctrack_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(tpctrack_python PROPERTIES
  OUTPUT_NAME binding LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/python/tpctrack/lib CXX_VISIBILITY_PRESET hidden)
add_dependencies(tpctrack_python tpctrack_backends)

foreach(library tpctrack_distortions tpctrack_event_tracker tpctrack_proto tpctrack_protocol)
  set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # Without this, position-independent code would cost the daemon its inlining.
  target_compile_options(${library} PRIVATE -fno-semantic-interposition)
endforeach()
