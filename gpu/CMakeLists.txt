cmake_minimum_required(VERSION 3.25)
project(tpctrack_gpu LANGUAGES CXX)

add_library(tpctrack_tracker STATIC api/detector.cpp api/event.cpp api/setting_fields.cpp api/tracker.cpp)
target_include_directories(tpctrack_tracker PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_features(tpctrack_tracker PUBLIC cxx_std_20)
