pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(tpctrack_recording STATIC format.cpp reader.cpp writer.cpp)
target_link_libraries(tpctrack_recording PUBLIC tpctrack_messages PRIVATE PkgConfig::xxhash)
