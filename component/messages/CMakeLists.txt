add_library(tpctrack_messages STATIC message.cpp number_set.cpp)
target_include_directories(tpctrack_messages PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(tpctrack_messages PRIVATE TPCTRACK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tpctrack_messages PUBLIC tpctrack_proto fmt::fmt)
