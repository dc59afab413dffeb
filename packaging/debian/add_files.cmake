# CPack runs this before it packs. It adds the files that Debian asks for, and that a plain installation does without.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(changelog ${share}/doc/tpctrack/changelog)

# CMake takes the date from SOURCE_DATE_EPOCH if that is set.
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${changelog} "tpctrack (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Built from the project's repository, whose history lists the changes.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
execute_process(COMMAND gzip --best --no-name ${changelog} COMMAND_ERROR_IS_FATAL ANY)

configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/tpctrack COPYONLY)
