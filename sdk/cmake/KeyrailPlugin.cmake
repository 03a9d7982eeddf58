# keyrail_add_plugin(NAME sources... [MANIFEST FILE.yaml]) builds libkeyrail_NAME.so from C or C++,
# as the target keyrail_NAME. With a manifest, the sources can include <FILE_stubs.hpp>.
function(keyrail_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" MANIFEST "")
  set(target keyrail_${name})
  add_library(${target} MODULE ${plugin_UNPARSED_ARGUMENTS})
  target_link_libraries(${target} PRIVATE keyrail::sdk)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${target} PRIVATE cxx_std_20)
  endif()
  # Exporting only the entry point keeps two plugins, or two copies of one, from sharing symbols.
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})

  if(plugin_MANIFEST)
    cmake_path(GET plugin_MANIFEST STEM stem)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_stubs)
    set(header ${folder}/${stem}_stubs.hpp)
    # The header changes only with the manifest, so editing one source recompiles no other.
    add_custom_command(
      OUTPUT ${folder}/checked
      BYPRODUCTS ${header}
      COMMAND keyrail::cli stubs ${plugin_MANIFEST} ${plugin_UNPARSED_ARGUMENTS} --output ${header}
      COMMAND ${CMAKE_COMMAND} -E touch ${folder}/checked
      DEPENDS keyrail::cli ${plugin_MANIFEST} ${plugin_UNPARSED_ARGUMENTS}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      COMMENT "Generating the stubs of ${plugin_MANIFEST}"
      VERBATIM)
    add_custom_target(${target}_manifest DEPENDS ${folder}/checked)
    add_dependencies(${target} ${target}_manifest)
    target_include_directories(${target} PRIVATE ${folder})
  endif()
endfunction()
