pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

add_library(tpctrack_farm STATIC
  archive.cpp
  control_client.cpp
  dispatcher.cpp
  farm.cpp
  farm_metrics.cpp
  farm_source.cpp
  farm_worker.cpp
  intake.cpp
  lease_table.cpp
  playlist.cpp
  record.cpp
  replay.cpp
  schedule.cpp
  schedule_members.cpp
  scheduler.cpp
  scheduler_link.cpp
  set_aside.cpp
  worker.cpp
  worker_list.cpp
)
target_link_libraries(tpctrack_farm PUBLIC tpctrack_daemon PRIVATE PkgConfig::prometheus)
