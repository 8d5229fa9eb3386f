# The .deb that `cpack` makes.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tracemount authors" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
    "Shows a compressed or merged OTF2, OTF, HPCToolkit, CLOG2, JSON or Nsight
Systems trace as a read-only tree of plain files, through FUSE, on the command
line or through a C library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# For fusermount3 and mount.fuse3, which are run rather than linked.
set(CPACK_DEBIAN_PACKAGE_DEPENDS fuse3)
include(CPack)
