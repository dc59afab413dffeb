find_package(nlohmann_json REQUIRED)

add_library(tpctrack_json STATIC json_document.cpp)
target_include_directories(tpctrack_json PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tpctrack_json PRIVATE nlohmann_json::nlohmann_json)
# It prints a few lines, and optimising it would double its compile time.
target_compile_options(tpctrack_json PRIVATE -O0)
