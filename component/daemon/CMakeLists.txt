pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

add_library(tpctrack_daemon STATIC ledger.cpp metrics.cpp outputs.cpp relay.cpp relay_control.cpp serve.cpp)
target_link_libraries(tpctrack_daemon PUBLIC tpctrack_loop tpctrack_pages tpctrack_pipeline tpctrack_transport
                                      PRIVATE PkgConfig::prometheus)
