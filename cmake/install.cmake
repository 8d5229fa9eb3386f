# What `cmake --install` installs. No file names the prefix, so an install may be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Libraries from a module or a conda environment are then found with nothing loaded.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set_target_properties(tracemount libtracemount PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
set_target_properties(libtracemount PROPERTIES EXPORT_NAME tracemount)

install(TARGETS tracemount)
install(TARGETS libtracemount EXPORT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tracemount TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tracemount)
install(EXPORT library NAMESPACE tracemount:: FILE tracemountConfig.cmake DESTINATION ${package_dir})
# The library's interface only grows while SOVERSION stays 0, so a request for an earlier 0.x is satisfied.
write_basic_package_version_file(tracemountConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tracemountConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH PKGCONFIG_TO_INCLUDEDIR ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tracemount.pc.in tracemount.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracemount.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

configure_file(docs/tracemount.1.in tracemount.1 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracemount.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES LICENSE TYPE DOC)
install(FILES packaging/completions/tracemount.bash RENAME tracemount
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completions/tracemount.zsh RENAME _tracemount
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
