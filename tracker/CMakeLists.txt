# The tracker library and its CPU back ends. This folder builds alone too: cmake -S tracker -B build-tracker
cmake_minimum_required(VERSION 3.25)
project(tpctrack_tracker LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
find_package(Threads REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

# Every back end gives the same bits only if the compiler fuses nothing by itself.
add_library(tpctrack_kernels INTERFACE)
target_include_directories(tpctrack_kernels INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_features(tpctrack_kernels INTERFACE cxx_std_20)
target_compile_options(tpctrack_kernels INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -fno-math-errno -fno-trapping-math>)
# stages/binding.hpp leaves out the braces of a kernel's nested members on purpose.
target_compile_options(tpctrack_kernels INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-missing-braces>)

add_library(tpctrack_tracker STATIC
  api/backend_module.cpp api/backend_runner.cpp api/frame_output.cpp api/frame_windows.cpp api/given_segments.cpp
  api/job_builder.cpp api/self_check.cpp api/tracker.cpp
  detector/detector.cpp detector/distortion_map.cpp detector/field_map.cpp
  records/derived_settings.cpp records/event.cpp records/pad_clusters.cpp records/setting_fields.cpp
  records/slice_pads.cpp)
target_include_directories(tpctrack_tracker PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_features(tpctrack_tracker PUBLIC cxx_std_20)
target_link_libraries(tpctrack_tracker PRIVATE tpctrack_backend_support ${CMAKE_DL_LIBS})

add_library(tpctrack_backend_support STATIC
  backends/cpu/cpu_arena.cpp backends/cpu/cpu_batch.cpp backends/cpu/key_sorter.cpp backends/cpu/thread_team.cpp
  sequence/arena_plan.cpp sequence/flow.cpp sequence/trace.cpp)
target_link_libraries(tpctrack_backend_support PUBLIC tpctrack_kernels Threads::Threads)
set_target_properties(tpctrack_backend_support PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# A module exports only its entry points, so code for one instruction set never stands in for another's.
function(add_backend name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE tpctrack_backend_support)
  target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/backends/exports.map)
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib/tpctrack CXX_VISIBILITY_PRESET hidden)
  add_dependencies(tpctrack_backends ${name})
endfunction()

function(add_simd_backend name level width)
  add_backend(${name} backends/cpu/simd_module.cpp)
  target_include_directories(${name} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  # GCC otherwise copies a vector of tracks with a string instruction, rather than keep its fields in registers.
  target_compile_options(${name} PRIVATE -march=${level} $<$<CXX_COMPILER_ID:GNU>:--param=sra-max-scalarization-size-Ospeed=4096 -fschedule-insns -fsched-pressure>)
  target_compile_definitions(${name} PRIVATE HWY_DISABLE_PCLMUL_AES HWY_COMPILE_ONLY_STATIC TPC_SIMD_WIDTH=${width})
endfunction()

add_custom_target(tpctrack_backends ALL)
option(TPCTRACK_AVX512 "Build the AVX-512 back end" ON)
if(TPCTRACK_AVX512)
  add_simd_backend(cpu-avx512 x86-64-v4 16)
endif()
add_simd_backend(cpu-avx2 x86-64-v3 8)
add_backend(cpu-scalar backends/cpu/scalar_module.cpp)
target_compile_options(cpu-scalar PRIVATE -mfma)
