find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(TEST_CRITERION REQUIRED IMPORTED_TARGET criterion)
pkg_check_modules(TEST_FUSE REQUIRED IMPORTED_TARGET fuse3)
pkg_check_modules(TEST_ISAL QUIET libisal)
find_path(OTF_INCLUDE_DIR otf.h PATH_SUFFIXES open-trace-format REQUIRED)
find_library(OTF_LIBRARY open-trace-format REQUIRED)
find_program(BATS bats REQUIRED)

# Each tools/NAME.c is a program of its own, for the mount tests and the benchmark.
file(GLOB tool_sources CONFIGURE_DEPENDS tools/*.c)
foreach(source IN LISTS tool_sources)
    get_filename_component(tool ${source} NAME_WE)
    add_executable(${tool} ${source})
    set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/tools)
    target_link_libraries(${tool} PRIVATE ZLIB::ZLIB Threads::Threads)
endforeach()
foreach(tool mkotf killedotf)
    target_include_directories(${tool} SYSTEM PRIVATE ${OTF_INCLUDE_DIR})
    target_link_libraries(${tool} PRIVATE ${OTF_LIBRARY})
endforeach()
target_link_libraries(slowfs PRIVATE PkgConfig::TEST_FUSE)

add_subdirectory(fuzz)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.c)
if(unit_sources)
    add_executable(unit_tests ${unit_sources})
    target_link_libraries(unit_tests PRIVATE tracemount_core PkgConfig::TEST_CRITERION ZLIB::ZLIB Threads::Threads)
    target_compile_definitions(unit_tests PRIVATE TEST_TOOLS="${CMAKE_CURRENT_BINARY_DIR}/tools")
    add_dependencies(unit_tests hpcsplit mkclog2 mkdata mkmtdb mkotf mktracedb mkz)
    add_test(NAME unit COMMAND unit_tests)
    set_tests_properties(unit PROPERTIES TIMEOUT 120)
endif()

if(TRACEMOUNT_ISAL AND TEST_ISAL_FOUND)
    set(inflater isa-l)
else()
    set(inflater zlib)
endif()
foreach(codec ZSTD XZ BZIP2 LZ4)
    if(TRACEMOUNT_${codec} AND ${codec}_FOUND)
        string(TOLOWER "${codecs} ${codec}" codecs)
    endif()
endforeach()
# The limit per case comes well before ctest's, because only bats unmounts after a timeout.
set(mount_environment
    BATS_TEST_TIMEOUT=90
    TRACEMOUNT_BUILD=${PROJECT_BINARY_DIR}
    TRACEMOUNT_CODECS=${codecs}
    TRACEMOUNT_INFLATER=${inflater}
    TRACEMOUNT_SANITIZE=${TRACEMOUNT_SANITIZE})
file(GLOB mount_tests CONFIGURE_DEPENDS mount/*.bats)
foreach(file IN LISTS mount_tests)
    get_filename_component(topic ${file} NAME_WE)
    add_test(NAME mount/${topic} COMMAND ${BATS} --tap ${file})
    set_tests_properties(mount/${topic} PROPERTIES TIMEOUT 600 ENVIRONMENT "${mount_environment}")
endforeach()
