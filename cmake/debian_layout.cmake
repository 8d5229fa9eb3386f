# Run by CPack on the staged files, to put them where Debian looks for them.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
  file(RENAME ${share}/doc/tracemount/LICENSE ${share}/doc/tracemount/copyright)
  # conda-forge's GCC adds its own lib/ as an RPATH. The package must use, and depend on, Debian's libraries.
  set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
  file(GLOB_RECURSE binaries ${prefix}/bin/* ${prefix}/libtracemount.so.*.*)
  foreach(binary IN LISTS binaries)
    file(RPATH_REMOVE FILE ${binary})
  endforeach()
  execute_process(COMMAND gzip -9n ${share}/man/man1/tracemount.1 COMMAND_ERROR_IS_FATAL ANY)
endif()
