# keyrail_add_plugin(NAME sources...) builds libkeyrail_NAME.so, as the target keyrail_NAME.
function(keyrail_add_plugin name)
  add_library(keyrail_${name} MODULE ${ARGN})
  target_link_libraries(keyrail_${name} PRIVATE keyrail::sdk)
  target_compile_features(keyrail_${name} PRIVATE cxx_std_20)
  # Exporting only the entry point keeps two plugins, or two copies of one, from sharing symbols.
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  target_link_options(keyrail_${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(keyrail_${name} PROPERTIES
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
endfunction()
