pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq cppzmq)

add_library(tpctrack_transport STATIC delivery.cpp handshakes.cpp keys.cpp publisher.cpp receiver.cpp sender.cpp
                                      socket.cpp)
target_link_libraries(tpctrack_transport PUBLIC tpctrack_log tpctrack_messages PRIVATE PkgConfig::zmq)
