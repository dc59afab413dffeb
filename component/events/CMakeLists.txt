add_library(tpctrack_events STATIC block_tally.cpp built_event.cpp convert.cpp event_builder.cpp packed_block.cpp
                                   result_parts.cpp slice_results.cpp summary_text.cpp unpack.cpp)
target_link_libraries(tpctrack_events PUBLIC tpctrack_messages tpctrack_tracker PRIVATE tpctrack_log)
