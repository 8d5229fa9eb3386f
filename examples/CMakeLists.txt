cmake_minimum_required(VERSION 4.4)
project(tracemount_examples LANGUAGES C)

# The target exists already when this folder is built with tracemount's tests.
if(NOT TARGET tracemount::tracemount)
  find_package(tracemount 0.3 REQUIRED)
endif()

add_executable(mpi_time mpi_time.c)
target_link_libraries(mpi_time PRIVATE tracemount::tracemount)
