pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

# Apart, since the Python binding needs these and does without sockets.
add_library(tpctrack_event_tracker STATIC event_tracker.cpp input_log.cpp)
target_link_libraries(tpctrack_event_tracker PUBLIC tpctrack_config tpctrack_protocol)

add_library(tpctrack_daemon STATIC
  holdups.cpp
  ledger.cpp
  metrics.cpp
  outputs.cpp
  pipeline.cpp
  reconstruct.cpp
  relay.cpp
  relay_control.cpp
  relay_input.cpp
  serve.cpp
  tracker_pool.cpp
)
target_link_libraries(tpctrack_daemon PUBLIC tpctrack_event_tracker tpctrack_network tpctrack_pages Threads::Threads
                                      PRIVATE PkgConfig::prometheus)
