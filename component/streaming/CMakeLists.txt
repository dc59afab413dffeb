add_library(tpctrack_streaming STATIC archive.cpp control.cpp playlist.cpp record.cpp replay.cpp)
target_link_libraries(tpctrack_streaming PUBLIC tpctrack_loop tpctrack_recording tpctrack_transport
                                         PRIVATE tpctrack_json)
