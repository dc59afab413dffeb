# One static library for each folder, named tpctrack_FOLDER. Only library/ and binding/ are shared, and public.
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Lowest first: a folder includes only those before it.
add_subdirectory(text)
add_subdirectory(protocol)
add_subdirectory(network)
add_subdirectory(config)
add_subdirectory(validation)
add_subdirectory(storage)
add_subdirectory(pages)
add_subdirectory(daemon)
add_subdirectory(farm)
add_subdirectory(library)
add_subdirectory(binding)
add_subdirectory(cli)
