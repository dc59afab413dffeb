add_library(tpctrack_pipeline STATIC event_tracker.cpp input_log.cpp pipeline.cpp reconstruct.cpp tracker_pool.cpp)
target_link_libraries(tpctrack_pipeline PUBLIC tpctrack_config tpctrack_events tpctrack_log tpctrack_recording
                                               Threads::Threads)
