cmake_minimum_required(VERSION 4.4)
project(keyrail VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "A tensor runtime with autograd in which every device is a plugin")

option(KEYRAIL_DEVELOPER "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KEYRAIL_PYTHON "Build the Python module, for the interpreter at Python_EXECUTABLE" OFF)

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Layers.cmake)

add_subdirectory(sdk)
add_subdirectory(backends)
add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(dispatcher)
add_subdirectory(tools/codegen)
add_subdirectory(ops)
add_subdirectory(autograd)
add_subdirectory(capture)
add_subdirectory(nn)

add_subdirectory(tools/conform)
add_subdirectory(tools/cli)

if(KEYRAIL_PYTHON)
  add_subdirectory(python)
endif()

if(KEYRAIL_DEVELOPER)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
