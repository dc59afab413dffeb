add_library(tpctrack_simulation STATIC collision.cpp flight.cpp physics.cpp readout.cpp simulation.cpp)
target_link_libraries(tpctrack_simulation PUBLIC tpctrack_tracker)
