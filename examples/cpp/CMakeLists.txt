cmake_minimum_required(VERSION 3.23)
project(track_clusters LANGUAGES CXX)

find_package(tpctrack 0.1 REQUIRED)

add_executable(track_clusters track_clusters.cpp)
target_link_libraries(track_clusters PRIVATE tpctrack::tpctrack)
