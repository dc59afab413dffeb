add_library(tpctrack_qa STATIC matching.cpp occupancy.cpp qa.cpp residuals.cpp survey.cpp tally.cpp)
target_link_libraries(tpctrack_qa PUBLIC tpctrack_tracker)
