find_package(spdlog REQUIRED)

add_library(tpctrack_log STATIC log.cpp progress.cpp throttle.cpp)
target_include_directories(tpctrack_log PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tpctrack_log PRIVATE spdlog::spdlog tpctrack_json)
