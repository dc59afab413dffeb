pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

add_library(tpctrack_dispatch STATIC dispatcher.cpp farm.cpp farm_metrics.cpp intake.cpp set_aside.cpp worker.cpp
                                     worker_list.cpp)
target_link_libraries(tpctrack_dispatch PUBLIC tpctrack_daemon tpctrack_recording PRIVATE PkgConfig::prometheus)
