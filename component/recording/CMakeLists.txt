pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_library(tpctrack_recording STATIC format.cpp reader.cpp writer.cpp)
target_link_libraries(tpctrack_recording PUBLIC tpctrack_messages PRIVATE PkgConfig::xxhash PkgConfig::zstd)
