add_library(tpctrack_events STATIC block_tally.cpp built_event.cpp convert.cpp event_builder.cpp packed_block.cpp
                                   summary_text.cpp)
target_link_libraries(tpctrack_events PUBLIC tpctrack_messages tpctrack_tracker)
