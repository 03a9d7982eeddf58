find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

# The files of `keyrail new-backend` are compiled in, as entries of a table.
set(template "")
function(embed folder prefix)
  foreach(name IN LISTS ARGN)
    set(path ${PROJECT_SOURCE_DIR}/${folder}/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(APPEND template "{\"${prefix}${name}\", R\"file(${text})file\"},\n")
  endforeach()
  set(template "${template}" PARENT_SCOPE)
endfunction()
embed(sdk/template "" .gitignore CMakeLists.txt README.md backend.yaml plugin.cpp relu.cpp)
embed(backends/reference reference/
  memory.cpp memory.hpp primitives.cpp primitives.hpp program.cpp program.hpp)
file(CONFIGURE OUTPUT template.inc CONTENT "@template@" @ONLY)

add_executable(keyrail_cli
  main.cpp devices.cpp new_backend.cpp operators.cpp
  stubs/command.cpp stubs/header.cpp stubs/manifest.cpp)
add_executable(keyrail::cli ALIAS keyrail_cli)
set_target_properties(keyrail_cli PROPERTIES OUTPUT_NAME keyrail EXPORT_NAME cli)
target_include_directories(keyrail_cli PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(keyrail_cli PRIVATE KEYRAIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(keyrail_cli PRIVATE keyrail_conform CLI11::CLI11 fmt::fmt yaml-cpp::yaml-cpp)
target_compile_options(keyrail_cli PRIVATE -O0)  # CLI11 is slow to optimize, and nothing here is hot
