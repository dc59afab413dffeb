# One static library for each folder, named tpctrack_FOLDER.
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(cli)
add_subdirectory(config)
add_subdirectory(log)
add_subdirectory(messages)
add_subdirectory(recording)
