# The package is put together in python/keyrail of the build tree, laid out as in a wheel.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 REQUIRED CONFIG)
find_package(fmt REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/keyrail)
file(MAKE_DIRECTORY ${package})
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/keyrail
  keyrail/*.py keyrail/py.typed)
foreach(file IN LISTS python_files)
  configure_file(keyrail/${file} ${package}/${file} COPYONLY)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

nanobind_add_module(keyrail_python NOMINSIZE NB_SUPPRESS_WARNINGS
  autograd.cpp callbacks.cpp capture.cpp dlpack.cpp errors.cpp extensions.cpp indexing.cpp module.cpp
  operators.cpp optimizers.cpp overload.cpp schedules.cpp settings.cpp stubs.cpp tensor.cpp
  transforms.cpp values.cpp)
target_link_libraries(keyrail_python PRIVATE keyrail fmt::fmt)
keyrail_precompile(keyrail_python <fmt/core.h>)
# A false alarm wherever nanobind converts a std::optional.
target_compile_options(keyrail_python PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set_target_properties(keyrail_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

add_custom_command(OUTPUT ${package}/_native/__init__.pyi ${package}/_native/functions.pyi
  COMMAND ${CMAKE_COMMAND} -E env --modify PYTHONPATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR} --
    ${Python_EXECUTABLE} -P ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${package}/_native
  DEPENDS keyrail keyrail_python write_stubs.py
  COMMENT "Writing the Python type stubs")
add_custom_target(keyrail_python_stubs ALL DEPENDS ${package}/_native/__init__.pyi)

# A wheel's install prefix is the package's folder.
if(SKBUILD)
  install(TARGETS keyrail_python LIBRARY DESTINATION .)
  install(DIRECTORY keyrail/ DESTINATION . PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY ${package}/_native DESTINATION .)
endif()
