cmake_minimum_required(VERSION 4.4)
project(scaffold LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

# The hint is the Keyrail that wrote this file. -DCMAKE_PREFIX_PATH=PREFIX chooses another.
find_package(keyrail REQUIRED HINTS "@PACKAGE_FOLDER@")

keyrail_add_plugin(scaffold MANIFEST backend.yaml
  plugin.cpp
  relu.cpp
  reference/memory.cpp
  reference/primitives.cpp
  reference/program.cpp)
target_compile_options(keyrail_scaffold PRIVATE -Wall -Wextra)

enable_testing()
add_test(NAME conform COMMAND keyrail::cli conform $<TARGET_FILE:keyrail_scaffold> --quick)
