add_library(tpctrack_qa STATIC matching.cpp qa.cpp residuals.cpp tally.cpp)
target_link_libraries(tpctrack_qa PUBLIC tpctrack_tracker)
