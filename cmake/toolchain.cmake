# Included before cmake_minimum_required(), so that an old CMake and an old compiler get the same instructions.

function(reject_toolchain found_version)
  file(READ ${CMAKE_CURRENT_SOURCE_DIR}/cmake/toolchain-help.txt instructions)
  message(FATAL_ERROR "Found ${found_version}.\n${instructions}")
endfunction()

# The program is built with GCC. Clang is accepted for the linter and the fuzzers.
function(check_compiler_version)
  if(NOT (CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
     AND NOT (CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
    reject_toolchain("${CMAKE_C_COMPILER_ID} C ${CMAKE_C_COMPILER_VERSION} at ${CMAKE_C_COMPILER}")
  endif()
endfunction()

if(CMAKE_VERSION VERSION_LESS 4.4)
  reject_toolchain("CMake ${CMAKE_VERSION}")
endif()
