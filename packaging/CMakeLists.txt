# What `cmake --install` and the Debian package hold, beside the Python module. The folders are fixed, since the program
# and the library look for their back ends in ../lib/tpctrack.
include(CMakePackageConfigHelpers)
set(root ${PROJECT_SOURCE_DIR})

get_target_property(backends tpctrack_backends MANUALLY_ADDED_DEPENDENCIES)
install(TARGETS tpctrack DESTINATION bin)
install(TARGETS ${backends} DESTINATION lib/tpctrack)

install(TARGETS tpctrack_library EXPORT public LIBRARY DESTINATION lib FILE_SET HEADERS DESTINATION include)
install(EXPORT public NAMESPACE tpctrack:: FILE tpctrackConfig.cmake DESTINATION lib/cmake/tpctrack)
write_basic_package_version_file(tpctrackConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tpctrackConfigVersion.cmake DESTINATION lib/cmake/tpctrack)

# The manual's links lead to these folders too.
install(DIRECTORY ${root}/config ${root}/deploy ${root}/docs ${root}/examples ${root}/proto DESTINATION share/tpctrack
        USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE REGEX proto/CMakeLists.txt$ EXCLUDE
        REGEX "systemd/(tpctrack-|sysusers)" EXCLUDE)

install(DIRECTORY ${root}/deploy/systemd/tpctrack-.service.d DESTINATION lib/systemd/system)
install(FILES ${root}/deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME tpctrack.conf)
configure_file(install_units.cmake.in install_units.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_units.cmake)

configure_file(install_usage.cmake.in install_usage.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_usage.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "online track finder for time projection chambers")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "It finds and fits the tracks of charged particles, in triggered events and in
continuous readout. This package holds the daemon and its tools, the back
ends, the C++ library and the Python module.")
# The Maintainer field must hold an address, and mail to this domain goes nowhere.
if(NOT CPACK_PACKAGE_CONTACT MATCHES @)
  set(CPACK_PACKAGE_CONTACT "tpctrack <nobody@tpctrack.invalid>")
endif()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/add_files.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "python3-numpy, python3-protobuf (>= 3.21), python3-xxhash, python3-zmq, python3-zstandard")
# The binding loads only into the Python that it was built for.
find_package(Python QUIET COMPONENTS Interpreter)
if(Python_FOUND)
  math(EXPR next "${Python_VERSION_MINOR} + 1")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", python3 (>= 3.${Python_VERSION_MINOR}), python3 (<< 3.${next})")
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/postinst debian/postrm debian/prerm debian/triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
# CPack would write this one too, but with a warning for each back end.
get_target_property(soversion tpctrack_library SOVERSION)
file(CONFIGURE OUTPUT shlibs CONTENT "libtpctrack ${soversion} tpctrack (>= ${PROJECT_VERSION})\n")
list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
