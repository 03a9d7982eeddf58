keyrail_add_test(install distribution_test.cpp package_test.cpp tutorial_test.cpp)
target_compile_definitions(install_test PRIVATE
  KEYRAIL_SOURCE="${PROJECT_SOURCE_DIR}" KEYRAIL_BUILD="${PROJECT_BINARY_DIR}"
  KEYRAIL_LIBDIR="${CMAKE_INSTALL_LIBDIR}")
add_dependencies(install_test keyrail_installed_files)
