find_package(GTest REQUIRED)
include(GoogleTest)

# Without hardening, since _FORTIFY_SOURCE needs optimisation.
set(CMAKE_CXX_FLAGS_RELEASE $CACHE{CMAKE_CXX_FLAGS_RELEASE})

add_subdirectory(tracker)
add_subdirectory(gpu)
add_subdirectory(component)
add_subdirectory(system)
add_subdirectory(deploy)
add_subdirectory(fuzz)
