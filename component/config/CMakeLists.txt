find_package(Boost CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

set(config_dir ${PROJECT_SOURCE_DIR}/config)
file(GLOB detector_files CONFIGURE_DEPENDS RELATIVE ${config_dir} ${config_dir}/detectors/*.toml)
set(built_in_entries "")
foreach(name tracking.toml daemon.toml ${detector_files})
  file(READ ${config_dir}/${name} text)
  string(APPEND built_in_entries "      {\"${name}\", R\"toml(${text})toml\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${config_dir}/${name})
endforeach()
configure_file(built_in_files.cpp.in built_in_files.cpp @ONLY)

add_library(tpctrack_config STATIC
  daemon_config.cpp
  detector_reader.cpp
  distortion_file.cpp
  field_map_file.cpp
  grid_table.cpp
  load.cpp
  nearest.cpp
  packed_floats.cpp
  schema.cpp
  toml_reader.cpp
  write.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/built_in_files.cpp
)
target_link_libraries(tpctrack_config PUBLIC tpctrack_tracker
                      PRIVATE tpctrack_distortions tpctrack_text Boost::headers fmt::fmt
                              tomlplusplus::tomlplusplus PkgConfig::xxhash)
