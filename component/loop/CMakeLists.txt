find_package(Boost REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

add_library(tpctrack_loop STATIC http_server.cpp loop.cpp supervisor.cpp)
target_include_directories(tpctrack_loop PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tpctrack_loop PRIVATE Boost::headers PkgConfig::systemd Threads::Threads)
# Scrapes are rare, and optimising Beast would double its compile time.
set_source_files_properties(http_server.cpp PROPERTIES COMPILE_OPTIONS -O1)
