# Protobuf's own CMake files name the Abseil libraries that it needs from version 22 on. Debian's package has none.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
find_package(Protobuf REQUIRED GLOBAL)

set(schemas clusters conditions control envelope event run scheduler tracks)
list(TRANSFORM schemas PREPEND tpctrack/v1/)
list(TRANSFORM schemas APPEND .proto OUTPUT_VARIABLE schema_files)
list(TRANSFORM schemas APPEND .pb.cc OUTPUT_VARIABLE generated_sources)
list(TRANSFORM schemas APPEND .pb.h OUTPUT_VARIABLE generated_headers)
list(TRANSFORM schemas APPEND _pb2.py OUTPUT_VARIABLE generated_python)
list(TRANSFORM schemas APPEND _pb2.pyi OUTPUT_VARIABLE generated_stubs)
list(APPEND generated_python ${generated_stubs})
list(TRANSFORM generated_python PREPEND ${CMAKE_BINARY_DIR}/python/)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/python)

# The lite runtime has no reflection, which nothing here needs, and compiles and starts faster.
add_custom_command(
  OUTPUT ${generated_sources} ${generated_headers} ${generated_python}
  COMMAND protobuf::protoc --cpp_out=lite:${CMAKE_CURRENT_BINARY_DIR} --python_out=${CMAKE_BINARY_DIR}/python
          --pyi_out=${CMAKE_BINARY_DIR}/python ${schema_files}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${schema_files}
  VERBATIM)

add_library(tpctrack_proto STATIC ${generated_sources})
set_target_properties(tpctrack_proto PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(tpctrack_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tpctrack_proto PUBLIC protobuf::libprotobuf-lite)
