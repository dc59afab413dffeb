add_library(tpctrack_compare STATIC trace.cpp)
target_link_libraries(tpctrack_compare PUBLIC tpctrack_tracker PRIVATE fmt::fmt)
