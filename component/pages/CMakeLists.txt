find_package(Boost CONFIG REQUIRED)

file(GLOB web_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/web web/*)
set(web_entries "")
foreach(name ${web_files})
  file(READ web/${name} text)
  string(APPEND web_entries "      {\"${name}\", R\"web(${text})web\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/${name})
endforeach()
configure_file(web_files.cpp.in web_files.cpp @ONLY)

add_library(tpctrack_pages STATIC drawn_clusters.cpp event_json.cpp frame_view.cpp live_page.cpp page.cpp
                                  report_json.cpp ${CMAKE_CURRENT_BINARY_DIR}/web_files.cpp)
target_link_libraries(tpctrack_pages PUBLIC tpctrack_storage tpctrack_validation PRIVATE Boost::headers)
