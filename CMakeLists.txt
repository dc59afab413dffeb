cmake_minimum_required(VERSION 3.25)
project(tpctrack VERSION 0.1.0 LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall> $<$<COMPILE_LANGUAGE:CXX>:-Wextra>)

# Hardening, since the daemon reads what others send. The sanitizers' builds bring checks of their own.
string(APPEND CMAKE_CXX_FLAGS_RELEASE
       " -fstack-protector-strong -fstack-clash-protection -fcf-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2")
add_link_options(LINKER:-z,relro,-z,now)

# Every file compiles on its own, as scripts/check-standalone shows. Compiling a target's files together is only faster,
# because reading the libraries' headers takes longer than the files do.
option(CMAKE_UNITY_BUILD "Compile each target's files together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

add_subdirectory(tracker)
add_subdirectory(gpu)
add_subdirectory(proto)
add_subdirectory(component)
add_subdirectory(python)
add_subdirectory(benchmarks/daemon)
add_subdirectory(benchmarks/kernels)
add_subdirectory(packaging)

option(TPCTRACK_TESTS "Build the tests" ON)
if(TPCTRACK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
