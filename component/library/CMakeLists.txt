# libtpctrack.so. Only include/ is installed, and only what it declares is exported.
add_library(tpctrack_library SHARED helix.cpp library.cpp)
target_sources(tpctrack_library PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/tpctrack/tpctrack.hpp)
target_compile_features(tpctrack_library PUBLIC cxx_std_20)
target_link_libraries(tpctrack_library PRIVATE tpctrack_config)
target_link_options(tpctrack_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# SOVERSION rises when a public struct grows, so that a program built with the old layout cannot load the new one.
set_target_properties(tpctrack_library PROPERTIES
  OUTPUT_NAME tpctrack EXPORT_NAME tpctrack SOVERSION 2
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set_target_properties(tpctrack_config tpctrack_text tpctrack_tracker PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_dependencies(tpctrack_library tpctrack_backends)
