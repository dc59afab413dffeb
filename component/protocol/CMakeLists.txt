find_package(Boost CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Apart, since the configuration needs these and does without Protobuf.
add_library(tpctrack_distortions STATIC distortion_fit.cpp distortion_values.cpp)
target_link_libraries(tpctrack_distortions PUBLIC tpctrack_tracker PRIVATE fmt::fmt PkgConfig::xxhash)

add_library(tpctrack_protocol STATIC
  block_tally.cpp
  built_event.cpp
  built_event_blocks.cpp
  built_event_pads.cpp
  cluster_ids.cpp
  compact_tracks.cpp
  convert.cpp
  encoded_map.cpp
  event_builder.cpp
  event_builder_runs.cpp
  event_conditions.cpp
  message.cpp
  number_set.cpp
  packed_block.cpp
  pad_block.cpp
  pad_misplacement.cpp
  recent_maps.cpp
  result_bodies.cpp
  result_parts.cpp
  shared_pool.cpp
  shared_region.cpp
  slice_results.cpp
  source_watch.cpp
  summary_text.cpp
  unpack.cpp
)
target_link_libraries(tpctrack_protocol PUBLIC tpctrack_proto tpctrack_text tpctrack_tracker fmt::fmt
                                        PRIVATE Boost::headers tpctrack_distortions)
target_compile_definitions(tpctrack_protocol PRIVATE TPCTRACK_VERSION="${PROJECT_VERSION}")
