find_package(Boost CONFIG REQUIRED)
find_library(SYSTEMD_LIBRARY libsystemd.so.0 REQUIRED)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq cppzmq)

add_library(tpctrack_network STATIC
  delivery.cpp
  descriptors.cpp
  handles.cpp
  handshakes.cpp
  http_server.cpp
  ipc_path.cpp
  keys.cpp
  loop.cpp
  name_lookup.cpp
  publisher.cpp
  receiver.cpp
  sender.cpp
  socket.cpp
  stripes.cpp
  supervisor.cpp
  tcp_address.cpp
)
target_link_libraries(tpctrack_network PUBLIC tpctrack_protocol
                                       PRIVATE Boost::headers ${SYSTEMD_LIBRARY} PkgConfig::zmq Threads::Threads)
# Scrapes are rare, and optimising Beast would double its compile time.
set_source_files_properties(http_server.cpp PROPERTIES COMPILE_OPTIONS -O1)
