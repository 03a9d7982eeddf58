# libkeyrail.so is built from layers. A layer sees its own headers and those of the layers above
# it, and no others, so an include in the wrong direction does not compile.
add_library(keyrail SHARED)
add_library(keyrail::keyrail ALIAS keyrail)
target_compile_features(keyrail PUBLIC cxx_std_23)
target_link_libraries(keyrail PUBLIC keyrail::sdk)
target_link_options(keyrail PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
set_target_properties(keyrail PROPERTIES LINKER_LANGUAGE CXX)
if(NOT SKBUILD) # a wheel has no symbolic links, and would hold the library three times
  set_target_properties(keyrail PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

# keyrail_add_layer(NAME SOURCES files... ABOVE targets... USES libraries...)
function(keyrail_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;ABOVE;USES")
  set(target keyrail_layer_${name})
  set(headers ${CMAKE_CURRENT_SOURCE_DIR}/include ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)

  add_library(${target} OBJECT ${layer_SOURCES})
  target_include_directories(${target} PUBLIC ${headers} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PUBLIC ${layer_ABOVE} PRIVATE ${layer_USES})
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  keyrail_precompile(${target} <fmt/core.h>)

  target_link_libraries(keyrail PRIVATE $<BUILD_INTERFACE:${target}>)
  target_include_directories(keyrail PUBLIC "$<BUILD_INTERFACE:${headers}>")
  set_property(TARGET keyrail APPEND PROPERTY KEYRAIL_HEADER_FOLDERS ${headers})
endfunction()
