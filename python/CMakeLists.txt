# Links complete the package in build/python, where the generated classes are.
set(package ${CMAKE_BINARY_DIR}/python/tpctrack)
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tpctrack/*.py tpctrack/py.typed)
file(MAKE_DIRECTORY ${package}/lib)
foreach(file ${python_files} tpctrack/lib/binding.pyi)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_BINARY_DIR}/python/${file} SYMBOLIC)
endforeach()

set(TPCTRACK_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python module goes, below the prefix")
install(FILES ${python_files} DESTINATION ${TPCTRACK_PYTHON_DIR}/tpctrack)
install(DIRECTORY ${package}/v1 DESTINATION ${TPCTRACK_PYTHON_DIR}/tpctrack PATTERN __pycache__ EXCLUDE)

# The binding looks for the back ends in ../lib/tpctrack, as the program does. So it lies in the package's own lib/,
# where a link leads to them.
get_target_property(binding_type tpctrack_python TYPE)
if(binding_type STREQUAL MODULE_LIBRARY)
  file(CREATE_LINK ../../../lib/tpctrack ${package}/lib/tpctrack SYMBOLIC)

  set(binding_dir ${TPCTRACK_PYTHON_DIR}/tpctrack/lib)
  file(RELATIVE_PATH to_backends /prefix/${binding_dir} /prefix/lib/tpctrack)
  file(CREATE_LINK ${to_backends} ${CMAKE_BINARY_DIR}/installed_backends_link SYMBOLIC)
  install(TARGETS tpctrack_python DESTINATION ${binding_dir})
  install(FILES ${CMAKE_BINARY_DIR}/installed_backends_link DESTINATION ${binding_dir} RENAME tpctrack)
  install(FILES tpctrack/lib/binding.pyi DESTINATION ${binding_dir})
endif()
