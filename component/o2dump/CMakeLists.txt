add_library(tpctrack_o2dump STATIC dump_export.cpp dump_files.cpp dump_import.cpp)
target_link_libraries(tpctrack_o2dump PUBLIC tpctrack_files PRIVATE tpctrack_log)
