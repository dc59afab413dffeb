# Links complete the package in build/python, where the generated classes are.
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tpctrack/*.py tpctrack/py.typed)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/python/tpctrack)
foreach(file ${python_files})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_BINARY_DIR}/python/${file} SYMBOLIC)
endforeach()

set(TPCTRACK_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python module goes, below the prefix")
install(FILES ${python_files} DESTINATION ${TPCTRACK_PYTHON_DIR}/tpctrack)
install(DIRECTORY ${CMAKE_BINARY_DIR}/python/tpctrack/v1 DESTINATION ${TPCTRACK_PYTHON_DIR}/tpctrack
        PATTERN __pycache__ EXCLUDE)
